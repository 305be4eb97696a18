<?xml version="1.0" encoding="ISO-8859-1"?>
<rss version="2.0">
  <channel>
    <title>Harbour notices</title>
    <description>From the quay</description>
    <item>
      <title>Cafe &amp; slipway</title>
      <link>https://example.com/notices/1</link>
      <pubDate>Sat, 09 Mar 2024 08:30:00 GMT</pubDate>
      <description><![CDATA[<p>Now <b>open. See the <a href="map">map</a>.<div hidden>]]></description>
    </item>
    <item>
      <title>Dredging</title>
      <description>Starts on Monday.</description>
    </item>
  </channel>
</rss>
