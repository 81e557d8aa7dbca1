// The sentences that tell the user what has happened.
import {
  AlreadyDecided,
  DigestMismatch,
  Expired,
  NotFound,
  Unauthenticated,
  Unavailable,
} from "../errors.js";
import type { Ask } from "../types.js";
import type { ConnectionState } from "./connection.js";

export const hasUserVoted = (ask: Ask) => ask.votes.some(({ by }) => by === "end user");

export function describeState(state: ConnectionState, asks: Ask[]): string {
  if (state === "connecting") return "Connecting…";
  if (state === "signed-out") return "Sign in to see your requests.";
  if (state === "disconnected") return "Disconnected. Trying again…";
  const count = asks.filter((ask) => !hasUserVoted(ask)).length;
  if (count === 0) return "Nothing needs your answer.";
  return count === 1 ? "1 request needs your answer." : `${count} requests need your answer.`;
}

export function describeAnswer(ask: Ask): string {
  if (ask.state === "pending") return "Your approval is recorded.";
  if (ask.state === "denied") return "You denied this request.";
  return ask.kind === "question" ? "Your answer was sent." : "You approved this request.";
}

export function describeError(error: unknown): string {
  if (error instanceof Unavailable) return "Your answer may not have arrived. It is safe to send it again.";
  return `Your answer was not recorded. ${causeOf(error)}`;
}

function causeOf(error: unknown): string {
  if (error instanceof DigestMismatch) return "The request has changed, so read it again.";
  if (error instanceof AlreadyDecided) return "The request had already been answered.";
  if (error instanceof Expired) return "The request has expired or been withdrawn.";
  if (error instanceof NotFound) return "The request is no longer available.";
  if (error instanceof Unauthenticated) return "Your access has ended. Try signing in again.";
  return error instanceof Error ? error.message : String(error);
}
