//! Prepares a downloaded image for a reply. In some clients, an oversized image fails every later
//! request of the conversation.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbaImage, imageops,
};

use crate::Image;

const MAX_SIDE: u32 = 2000;

/// Under the 5 MB that some clients allow, once it is in Base64.
const MAX_BYTES: usize = 3_500_000;

const JPEG_QUALITY: u8 = 85;

/// The image, scaled down if necessary, and a description of its size.
pub(super) async fn prepare_image(bytes: Vec<u8>) -> Result<(Image, String), ImageError> {
    tokio::task::spawn_blocking(move || decode_and_resize(bytes))
        .await
        .map_err(std::io::Error::other)?
}

fn decode_and_resize(bytes: Vec<u8>) -> Result<(Image, String), ImageError> {
    let format = image::guess_format(&bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(&bytes), format).into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    // Decoded even when it is small, since a damaged file fails a conversation as a large one does.
    let mut decoded = DynamicImage::from_decoder(decoder)?;
    decoded.apply_orientation(orientation);
    let (width, height) = (decoded.width(), decoded.height());
    let description = format!("An image of {width} by {height} pixels");
    if width.max(height) <= MAX_SIDE && bytes.len() <= MAX_BYTES {
        return Ok((
            Image { content_type: format.to_mime_type().into(), bytes },
            format!("{description}."),
        ));
    }

    let thumbnail = decoded.thumbnail(width.min(MAX_SIDE), height.min(MAX_SIDE)).into_rgba8();
    // JPEG has no transparency, and dropping it would leave dark text on black.
    let mut opaque = RgbaImage::from_pixel(thumbnail.width(), thumbnail.height(), [255; 4].into());
    imageops::overlay(&mut opaque, &thumbnail, 0, 0);
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode_image(&opaque)?;
    let description = format!("{description}, shown at {} by {}.", opaque.width(), opaque.height());
    Ok((Image { content_type: ImageFormat::Jpeg.to_mime_type().into(), bytes }, description))
}
