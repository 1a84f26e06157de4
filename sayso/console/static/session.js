// Who is signed in. The credential is an HttpOnly cookie, which no script here can read.

import { actAs, address, call } from "./lib/api.js";

export let me = null;
/** The server's last word on the session: whether it offers sign-on, why that failed, and so on. */
export let session = {};

export const can = (scope) => me.scopes.includes(`agents:${scope}`);

async function exchange(method, body) {
  session = (await call(method, address("v1/session"), { body })) ?? {};
  me = session.principal ?? null;
  actAs(session.account);
}

/** Finds an earlier sign-in, or the host application's. */
export const resume = () => exchange("GET");
export const signIn = (credential) => exchange("PUT", credential);
export const signOut = () => exchange("DELETE");

/** Leaves for the company's sign-on, which leads back to the page in the address. */
export const signOn = () => location.assign(address("v1/sign-on", { page: location.hash.slice(1) }));
