// Runs oidc-provider with its own sign-in pages, which take any password. The login name is the email address.
const [issuer, port, callback] = process.argv.slice(2)

import(require.resolve("oidc-provider")).then(({default: Provider}) => {
  const provider = new Provider(issuer, {
    clients: [{client_id: "dq", client_secret: "test", redirect_uris: [callback], post_logout_redirect_uris: [callback]}],
    claims: {email: ["email", "email_verified"], profile: ["name"]},
    conformIdTokenClaims: false, // or the address would be left out of the ID token
    findAccount: (_, id) => ({accountId: id, claims: () => ({sub: id, email: id, email_verified: true})}),
  })
  provider.proxy = true
  provider.listen(Number(port), "127.0.0.1")
})
