export interface Pixels {
  rgba: Uint8Array;
  width: number;
  height: number;
}

const ORIENTATION_TAG = 0x0112;
const ENTRY_BYTES = 12;

/** How a camera says that a JPEG must be turned: an Exif orientation from 1, which is upright, to 8. */
export function orientationOf(jpeg: Uint8Array): number {
  const header = Buffer.from(jpeg.subarray(0, 128 * 1024));
  const exif = header.indexOf("Exif\0\0");
  if (exif === -1) return 1;
  const tiff = new DataView(header.buffer, header.byteOffset + exif + 6, header.length - exif - 6);
  try {
    const isLittleEndian = tiff.getUint8(0) === "I".charCodeAt(0);
    const directory = tiff.getUint32(4, isLittleEndian);
    for (let entry = 0; entry < tiff.getUint16(directory, isLittleEndian); entry++) {
      const at = directory + 2 + entry * ENTRY_BYTES;
      if (tiff.getUint16(at, isLittleEndian) !== ORIENTATION_TAG) continue;
      const orientation = tiff.getUint16(at + 8, isLittleEndian);
      return orientation >= 1 && orientation <= 8 ? orientation : 1;
    }
  } catch {
    // Damaged metadata points outside the file. The picture itself may be fine.
  }
  return 1;
}

export function upright({ rgba, width, height }: Pixels, orientation: number): Pixels {
  const swapsSides = orientation >= 5;
  const mirrorsX = [2, 3, 7, 8].includes(orientation);
  const mirrorsY = [3, 4, 6, 7].includes(orientation);
  const source = new Uint32Array(rgba.buffer, rgba.byteOffset, width * height);
  const target = new Uint32Array(source.length);
  for (let row = 0; row < height; row++) {
    const y = mirrorsY ? height - 1 - row : row;
    for (let column = 0; column < width; column++) {
      const x = mirrorsX ? width - 1 - column : column;
      target[swapsSides ? x * height + y : y * width + x] = source[row * width + column] as number;
    }
  }
  return {
    rgba: new Uint8Array(target.buffer),
    width: swapsSides ? height : width,
    height: swapsSides ? width : height,
  };
}
