// Reads the client hints that the browser gives when nothing overrides them.

/** @type {any} */ (navigator).userAgentData.getHighEntropyValues([
  "architecture",
  "bitness",
  "formFactors",
  "fullVersionList",
  "model",
  "platformVersion",
  "wow64",
]);
