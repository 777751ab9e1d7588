// node provider.js PORT REDIRECT_URI. Its sign-in page takes these names, with any password.
import Provider from "oidc-provider";

const [port, redirect] = process.argv.slice(2);
const groups = { nurse: ["foot-nurses", "staff"], medic: ["medics"], porter: ["staff"] };

const provider = new Provider(`http://localhost:${port}`, {
  clients: [{ client_id: "footwatch", client_secret: "oidc-secret", redirect_uris: [redirect] }],
  claims: { profile: ["preferred_username"], email: ["email"], groups: ["groups"] },
  findAccount: (_, id) => ({
    accountId: id,
    claims: () => ({ sub: id, preferred_username: `A ${id}`, groups: groups[id] }),
  }),
});
provider.listen(port, "127.0.0.1");
