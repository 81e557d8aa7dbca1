// A stand-in for your application's own sign-in. It checks no password, so never deploy it.
import { randomUUID } from "node:crypto";

const USERS = ["alice", "bob"];
/** @type {Map<string, string>} */
const usersBySession = new Map();

/** @param {import("node:http").IncomingMessage} request */
function sessionOf(request) {
  return /(?:^|; )portal_session=([^;]+)/.exec(request.headers.cookie ?? "")?.[1] ?? "";
}

/** @param {import("node:http").IncomingMessage} request */
export function signedInUser(request) {
  return usersBySession.get(sessionOf(request));
}

/**
 * Ends the current session, and starts one for `user` if that is a demo user.
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 * @param {string | null} user
 */
export function switchUser(request, response, user) {
  usersBySession.delete(sessionOf(request));
  const session = randomUUID();
  if (user && USERS.includes(user)) usersBySession.set(session, user);
  const cookie = `portal_session=${session}; Path=/; HttpOnly; SameSite=Strict`;
  response.writeHead(303, { location: "/", "set-cookie": cookie }).end();
}
