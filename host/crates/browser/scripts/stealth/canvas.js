// Adds noise to what is read back from a canvas. One seed gives one noise, so that two reads agree,
// as they do in an ordinary browser.

/** @param {number} seed */
function hideCanvas(seed) {
  const readPixels = OffscreenCanvasRenderingContext2D.prototype.getImageData;

  /** Flips the lowest bit of a few pixels. Flat areas stay exact: a page can predict those.
   * @param {ImageData} image */
  function addNoise(image) {
    const pixels = new Uint32Array(image.data.buffer);
    let previous = pixels[0];
    pixels.forEach((pixel, index) => {
      const hash = Math.imul(seed ^ pixel ^ Math.imul(index, 0x9e3779b1), 0x85ebca6b) >>> 0;
      if (pixel !== previous && pixel >>> 24 > 0 && hash >>> 31) pixels[index] ^= 1 << (8 * (hash % 3));
      previous = pixel;
    });
    return image;
  }

  /** @template {HTMLCanvasElement | OffscreenCanvas} C @param {C} canvas @param {C} copy */
  function noisyCopy(canvas, copy) {
    const { width, height } = canvas;
    if (!width || !height) return canvas;
    const scratch = /** @type {OffscreenCanvasRenderingContext2D} */ (
      new OffscreenCanvas(width, height).getContext("2d")
    );
    scratch.drawImage(canvas, 0, 0);
    Object.assign(copy, { width, height });
    const surface = /** @type {CanvasRenderingContext2D} */ (copy.getContext("2d"));
    surface.putImageData(addNoise(readPixels.call(scratch, 0, 0, width, height)), 0, 0);
    return copy;
  }

  for (const context of [globalThis.CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D]) {
    disguise(context?.prototype, "getImageData", {
      apply: (read, self, rest) => addNoise(Reflect.apply(read, self, rest)),
    });
  }
  for (const name of ["toDataURL", "toBlob"]) {
    disguise(globalThis.HTMLCanvasElement?.prototype, name, {
      apply: (encode, self, rest) =>
        Reflect.apply(encode, noisyCopy(self, document.createElement("canvas")), rest),
    });
  }
  disguise(OffscreenCanvas.prototype, "convertToBlob", {
    apply: (encode, self, rest) => Reflect.apply(encode, noisyCopy(self, new OffscreenCanvas(1, 1)), rest),
  });
}
