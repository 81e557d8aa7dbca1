import type { Ask, Cause } from "./types.js";

/** The base of every error of this package. None of them means "run". */
export class AskdError extends Error {
  // Spelled out in each class, since a minifier renames classes.
  override name = "AskdError";
}

/** An argument or a setting that cannot be used as it is. It was not sent. */
export class InvalidValue extends AskdError {
  override name = "InvalidValue";
}

/** An outage outlasted `retrySeconds`. A change may or may not have been made. `cause` is the last failure. */
export class Unavailable extends AskdError {
  override name = "Unavailable";
}

/** `timeoutSeconds` passed with no answer. */
export class TimedOut extends AskdError {
  override name = "TimedOut";
}

/** A response that is not askd's reply to that request, such as a proxy's sign-in page. */
export class UnexpectedResponse extends AskdError {
  override name = "UnexpectedResponse";
}

type ReceiptFault =
  "malformed" | "unknown_key" | "signature" | "issuer" | "workspace" | "kind" | "expired" | "digest" | "used";

/** A receipt that does not allow the action. After `unknown_key`, fetch the keys again. */
export class InvalidReceipt extends AskdError {
  override name = "InvalidReceipt";
  readonly code: ReceiptFault;

  constructor(message: string, code: ReceiptFault = "malformed") {
    super(message);
    this.code = code;
  }
}

export interface Problem {
  status: number;
  code: string;
  detail: string;
  pointer?: string;
  ask?: Ask;
}

/** askd refused. A `code` that this version does not know gets the class of its status. */
export class ApiError extends AskdError {
  override name = "ApiError";
  readonly status: number;
  readonly code: string;
  readonly detail: string;
  /** The field at fault. */
  readonly pointer: string | undefined;
  /** The ask as it now stands, if its state was the obstacle. */
  readonly ask: Ask | undefined;

  constructor(problem: Problem) {
    super(problem.detail);
    this.status = problem.status;
    this.code = problem.code;
    this.detail = problem.detail;
    this.pointer = problem.pointer;
    this.ask = problem.ask;
  }
}

export class InvalidRequest extends ApiError {
  override name = "InvalidRequest";
}

export class Unauthenticated extends ApiError {
  override name = "Unauthenticated";
}

export class Forbidden extends ApiError {
  override name = "Forbidden";
}

/** The key's principal has been suspended. Trying again does not help until a person resumes it. */
export class Suspended extends Forbidden {
  override name = "Suspended";
}

export class NotFound extends ApiError {
  override name = "NotFound";
}

export class Conflict extends ApiError {
  override name = "Conflict";
}

export class StillPending extends Conflict {
  override name = "StillPending";
}

export class Denied extends Conflict {
  override name = "Denied";
  /** The person's own words, if they gave any, or the rule that denied it. */
  readonly reason: string | null = this.ask?.answer?.reason ?? null;
  override message =
    `Denied by ${this.ask?.answer?.by ?? "an operator"}${this.reason ? `: ${this.reason}` : "."}`;
}

export class Expired extends Conflict {
  override name = "Expired";
  override readonly cause: Cause | null = this.ask?.cause ?? null;
}

export class AlreadyConsumed extends Conflict {
  override name = "AlreadyConsumed";
}

export class AlreadyDecided extends Conflict {
  override name = "AlreadyDecided";
}

export class DigestMismatch extends Conflict {
  override name = "DigestMismatch";
}

export class ActionEdited extends Conflict {
  override name = "ActionEdited";
}

/** A rule denies the edited action. The ask is as it was. */
export class DeniedByPolicy extends Conflict {
  override name = "DeniedByPolicy";
}

export class IdConflict extends Conflict {
  override name = "IdConflict";
}

const CLASSES = new Map<string | number, typeof ApiError>([
  ["suspended", Suspended],
  ["still_pending", StillPending],
  ["denied", Denied],
  ["expired", Expired],
  ["already_consumed", AlreadyConsumed],
  ["already_decided", AlreadyDecided],
  ["digest_mismatch", DigestMismatch],
  ["action_edited", ActionEdited],
  ["denied_by_policy", DeniedByPolicy],
  ["id_conflict", IdConflict],
  [400, InvalidRequest],
  [401, Unauthenticated],
  [403, Forbidden],
  [404, NotFound],
  [409, Conflict],
  [413, InvalidRequest],
]);

export function errorOf(problem: Problem): ApiError {
  return new (CLASSES.get(problem.code) ?? CLASSES.get(problem.status) ?? ApiError)(problem);
}
