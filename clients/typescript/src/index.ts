export { askId, digest } from "./call.js";
export { Client } from "./client.js";
export {
  ActionEdited,
  AlreadyConsumed,
  AlreadyDecided,
  ApiError,
  AskdError,
  Conflict,
  Denied,
  DeniedByPolicy,
  DigestMismatch,
  Expired,
  Forbidden,
  IdConflict,
  InvalidReceipt,
  InvalidRequest,
  InvalidValue,
  NotFound,
  StillPending,
  Suspended,
  TimedOut,
  Unauthenticated,
  Unavailable,
  UnexpectedResponse,
} from "./errors.js";
export { ExactNumber } from "./json/number.js";
export { parse } from "./json/parse.js";
export type { Json, JsonObject } from "./json/value.js";
export { stringify } from "./json/write.js";
export type {
  ApproveOptions,
  ClientOptions,
  DenyOptions,
  ListOptions,
  RequestOptions,
  RequireOptions,
  WaitOptions,
  WatchOptions,
} from "./options.js";
export { type Receipt, type VerifyOptions, verifyReceipt } from "./receipt.js";
export type * from "./types.js";
