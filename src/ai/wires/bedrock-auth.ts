import { messageOf } from "../../base/errors.ts";
import type { AwsCredentials } from "../contract.ts";
import { FailureError } from "../failure.ts";
import { variable } from "./encoding.ts";
import type { FinalRequest, Prompt } from "./wire.ts";

const STANDARD_ADDRESS = /^https:\/\/bedrock-runtime\.us-east-1\.amazonaws\.com\/?$/;

/** By profile. Each keeps its credentials until they expire. */
const chains = new Map<string | undefined, () => Promise<AwsCredentials>>();

/** Where requests go. A model's ARN, then the region variables, move the built-in address but not one that a user set. */
export function bedrockAddress(prompt: Prompt): { baseUrl: string; region: string } {
  const { id, baseUrl } = prompt.model;
  const standard = !baseUrl || STANDARD_ADDRESS.test(baseUrl);
  const region =
    (standard ? undefined : /bedrock-runtime(?:-fips)?\.([a-z\d-]+)\./.exec(baseUrl)?.[1]) ??
    /^arn:[\w-]+:bedrock:([a-z\d-]+):/.exec(id)?.[1] ??
    variable(prompt, "AWS_REGION") ??
    variable(prompt, "AWS_DEFAULT_REGION") ??
    "us-east-1";
  if (!/^[a-z\d-]+$/.test(region)) {
    throw new FailureError({ kind: "invalid", message: "AWS_REGION is not a region such as us-west-2." });
  }
  return { region, baseUrl: standard ? `https://bedrock-runtime.${region}.amazonaws.com` : baseUrl };
}

/** Signs a request with AWS Signature Version 4, unless it has a bearer token. */
export async function signForBedrock(request: FinalRequest, prompt: Prompt): Promise<void> {
  if (request.headers.authorization) return;
  const credentials = await awsCredentials(prompt).catch((error: unknown) => {
    const message = `Bedrock has no usable credentials (${messageOf(error)}). Set AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE or AWS keys.`;
    throw new FailureError({ kind: "auth", message });
  });
  const { SignatureV4 } = await import("@smithy/signature-v4");
  const signer = new SignatureV4({
    service: "bedrock",
    region: bedrockAddress(prompt).region,
    credentials,
    sha256: Sha256,
  });
  const { protocol, hostname, host, pathname: path, searchParams } = new URL(request.url);
  const headers = { ...request.headers, host };
  const query = Object.fromEntries(searchParams);
  const signed = await signer.sign({ method: "POST", protocol, hostname, path, query, headers, body: request.body });
  Object.assign(request.headers, signed.headers);
}

async function awsCredentials(prompt: Prompt): Promise<AwsCredentials> {
  const accessKeyId = variable(prompt, "AWS_ACCESS_KEY_ID");
  const secretAccessKey = variable(prompt, "AWS_SECRET_ACCESS_KEY");
  if (accessKeyId && secretAccessKey) {
    return { accessKeyId, secretAccessKey, sessionToken: variable(prompt, "AWS_SESSION_TOKEN") };
  }
  const injected = prompt.options.cloudCredentials?.aws;
  if (injected) return injected();
  const { defaultProvider } = await import("@aws-sdk/credential-provider-node");
  const profile = variable(prompt, "AWS_PROFILE");
  const chain = chains.get(profile) ?? defaultProvider({ profile });
  chains.set(profile, chain);
  return chain();
}

/** The hash that the signer asks for: SHA-256, or its HMAC when given a secret. */
class Sha256 {
  readonly #hash: { update(data: string | Uint8Array): unknown; digest(): Uint8Array };

  constructor(secret?: string | ArrayBuffer | ArrayBufferView) {
    const { createHash, createHmac } = process.getBuiltinModule("crypto");
    this.#hash = secret ? createHmac("sha256", secret as string | Uint8Array) : createHash("sha256");
  }

  update(data: string | Uint8Array): void {
    this.#hash.update(data);
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest();
  }
}
