/** Kept equal to the version in package.json by a test. */
export const VERSION = "0.1.0";
