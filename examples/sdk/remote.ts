// A server and its client in one process. `belay serve` is the same server over your stored sessions.
import { randomUUID } from "node:crypto";
import { createSessionHost, scriptedModel } from "belay-agent";
import { connect, listenOnHttp, SessionServer } from "belay-agent/remote";

const token = randomUUID();
const host = createSessionHost(scriptedModel(["Hello from the server."]));
const server = new SessionServer(host);
const listener = await listenOnHttp(server, { token });

const client = await connect(`${listener.url}#token=${token}`);
const session = await client.create();
await session.send({ type: "prompt", message: "Say hello." });
console.log((await session.send({ type: "wait" })).outcome);

client.close();
listener.close();
await server.close();
await host.close();
