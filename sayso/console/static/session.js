// Who is signed in. The credential is an HttpOnly cookie, which no script here can read.

import { address, call } from "./lib/api.js";

export let me = null;

export const can = (scope) => me.scopes.includes(`agents:${scope}`);

async function session(method, body) {
  me = (await call(method, address("v1/session"), { body }))?.principal ?? null;
}

/** Finds an earlier sign-in, or the host application's. */
export const resume = () => session("GET");
export const signIn = (credential) => session("PUT", credential);
export const signOut = () => session("DELETE");
