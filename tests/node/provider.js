// An OpenID provider, and a TLS proxy for kernelgraph. tests/support/provider.py runs this.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

// A test changes this file while we run.
const state = () => JSON.parse(readFileSync("state.json"));
const { client, secret, audience, lifetime, needsOfflineAccess } = state();
// The built-in pages would load fonts from the internet.
const LOGIN = `<!doctype html><title>Provider</title>
<form method="post"><label>Login <input name="login"></label><button>Log in</button></form>`;

async function listen() {
  const server = createServer({ key: readFileSync("key.pem"), cert: readFileSync("cert.pem") });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return [server, `https://127.0.0.1:${server.address().port}`];
}

const [[front, issuer], [proxy, site]] = [await listen(), await listen()];
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(issuer, {
  clients: [
    {
      client_id: client,
      client_secret: secret,
      redirect_uris: [`${site}/sign-in/callback`],
      grant_types: ["authorization_code", "refresh_token"],
    },
  ],
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  claims: { profile: ["name"] },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, name: state().people[sub].name }),
  }),
  ttl: { AccessToken: lifetime, IdToken: lifetime },
  issueRefreshToken: (_, __, code) => !needsOfflineAccess || code.scopes.has("offline_access"),
  rotateRefreshToken: true,
  renderError: (ctx, error) => (ctx.body = error),
  features: {
    devInteractions: { enabled: false },
    rpInitiatedLogout: { enabled: false },
    resourceIndicators: {
      defaultResource: () => site,
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({
        audience,
        scope: "read attest publish rerun moderate",
        accessTokenFormat: "jwt",
      }),
    },
  },
});
provider.on("grant.success", (ctx) => console.log("Granted:", ctx.oidc.params.grant_type));
provider.on("server_error", (_, error) => console.error(error));

// Logging in also gives consent, but only to the scopes that this person has.
provider.use(async (ctx, next) => {
  if (!ctx.path.startsWith("/interaction/")) return next();
  if (ctx.method === "GET") return void (ctx.body = LOGIN);
  const accountId = new URLSearchParams(await text(ctx.req)).get("login");
  const { params } = await provider.interactionDetails(ctx.req, ctx.res);
  const grant = new provider.Grant({ accountId, clientId: client });
  grant.addOIDCScope("openid profile offline_access");
  for (const scope of params.scope.split(" ")) {
    if (state().people[accountId].scopes.includes(scope)) grant.addResourceScope(site, scope);
    else grant.rejectResourceScope(site, scope);
  }
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  ctx.status = 303;
  ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, result));
});
front.on("request", provider.callback());

proxy.on("request", (asked, reply) => {
  const { url: path, method, headers } = asked;
  const to = { host: "127.0.0.1", port: state().port, path, method, headers, agent: false };
  const passed = request(to, (answer) =>
    pipeline(answer, reply.writeHead(answer.statusCode, answer.headers), () => {}),
  );
  asked.pipe(passed.on("error", () => reply.destroy()));
});

writeFileSync("urls.new", `${issuer} ${site}`);
renameSync("urls.new", "urls");
