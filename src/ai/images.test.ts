import { expect, test } from "vitest";
import { image, json, modelAt, serve } from "../../test/support/wires.ts";
import { generateImages } from "./images.ts";

const { data, mimeType } = image;
const routerAnswer = {
  choices: [{ message: { images: [{ image_url: { url: `data:${mimeType};base64,${data}` } }] } }],
};
const googleAnswer = { candidates: [{ content: { parts: [{ inlineData: { mimeType, data } }] } }] };

test.each([
  ["/images/generations", {}, [], { data: [{ b64_json: data }] }, '"prompt":"a cat"'],
  ["/images/edits", {}, [image], { data: [{ b64_json: data }] }, 'name="image"; filename="image.png"'],
  ["/chat/completions", { provider: "openrouter" }, [image], routerAnswer, '"modalities":["image","text"]'],
  ["/v1beta/models/m:generateContent", { api: "google-generative-ai" }, [image], googleAnswer, '"inlineData"'],
])("generates an image at %s", async (path, fields, images, answer, sent) => {
  const { url, requests } = await serve(json(200, answer));
  const made = await generateImages(modelAt(url, fields), { prompt: "a cat", images }, { apiKey: "the-key" });
  expect(made.images).toEqual([image]);
  expect(requests).toMatchObject([{ url: path, raw: expect.stringContaining(sent) }]);
  expect(JSON.stringify(requests[0].headers)).toContain("the-key");
});

test("an answer without an image is a failure that quotes the model", async () => {
  const { url } = await serve(json(200, { choices: [{ message: { content: "I cannot draw" } }] }));
  await expect(generateImages(modelAt(url, { provider: "openrouter" }), { prompt: "a cat" })).rejects.toThrow(
    /no image.*cannot draw/,
  );
});
