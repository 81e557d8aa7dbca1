// What askd sends, under the API's own field names. Times are RFC 3339 text.
import type { JsonObject } from "./json/value.js";

/** The words known today. A newer askd may send others. */
type Open<Word extends string> = Word | (string & Record<never, never>);

export type Kind = Open<"approval" | "question" | "plan">;
export type State = Open<"pending" | "approved" | "denied" | "consumed" | "expired">;
export type Cause = Open<"deadline" | "cancelled" | "revoked" | "suspended" | "restored">;
export type Effect = Open<"read" | "write" | "execute" | "external_write">;
export type Role = Open<"agent" | "operator" | "auditor" | "admin" | "portal">;
export type Scope = Open<"session" | "always">;
export type GrantState = Open<"active" | "exhausted" | "expired" | "revoked">;
export type Decision = Open<"approve" | "deny">;
/** Each of these can approve or deny. */
export type Via = Open<"operator" | "user" | "grant" | "policy">;

/** Where and for whom an action runs. `session` and `call` have a meaning for grants. */
export type Binding = Record<string, string>;

export interface Action<Arguments extends object = object> {
  name: string;
  arguments?: Arguments;
  effect?: Effect | null;
}

/** The answer to one question. */
export interface Selection {
  header: string;
  selected?: string[];
  note?: string;
}

export interface Answer {
  decision: Decision;
  by: string;
  via: Via;
  at: string;
  reason: string | null;
  on_behalf_of: string | null;
  /** The edit, if there was one, and its digest. */
  arguments?: JsonObject;
  digest?: string;
  answers?: Selection[];
  mode?: string;
  grant_id?: string;
  /** The other grants, if it took several to cover the parts of a command. */
  other_grant_ids?: string[];
}

/** What the policy made of an ask. */
export interface Route {
  policy_version: number;
  /** Null if no rule matched. */
  rule: string | null;
  then: Open<"allow" | "deny" | "ask">;
  /** How many operators must approve. The end user is not counted. */
  approvals: number;
  /** Whether the end user in `binding.user` must approve. */
  user?: boolean;
  /** An approver must be in one of these, if there are any. */
  groups: string[];
  exclude_requester: boolean;
  /** Why `rule` could not be evaluated. */
  error: string | null;
  /** Whether `rule` would have allowed it, but for its limit. */
  over_limit?: boolean;
}

/** A person's denial of the same action by the same agent, in the hour before an ask. */
export interface EarlierDenial {
  ask_id: string;
  by: string;
  at: string;
  reason: string | null;
}

/** One person's approval of `digest`. */
export interface Vote {
  by: string;
  at: string;
  digest: string;
  reason: string | null;
  on_behalf_of: string | null;
  /** This or `mode` is on the first vote of a pending question or plan. To agree, send the same. */
  answers?: Selection[];
  mode?: string;
}

/** An edit that needs more votes. */
export interface Proposal {
  arguments: JsonObject;
  digest: string;
  by: string;
}

export interface Outcome {
  status: Open<"succeeded" | "failed">;
  note: string | null;
  at: string;
}

export interface Ask {
  id: string;
  /** Its page in the inbox. */
  url?: string | null;
  kind: Kind;
  state: State;
  action: Action & { arguments: JsonObject };
  binding: Binding;
  title: string | null;
  detail: string | null;
  metadata: JsonObject;
  editable: boolean;
  needs_person?: boolean;
  ttl_seconds: number;
  use_within_seconds: number | null;
  digest: string;
  requested_by: string;
  created_at: string;
  expires_at: string;
  /** Null without a policy. */
  route: Route | null;
  /** Whether its rule's `escalate` has let more groups answer. */
  escalated?: boolean;
  /** A sentence about what decided the route, or about what is left of a budget. */
  why?: string;
  denied_before?: EarlierDenial;
  votes: Vote[];
  proposed: Proposal | null;
  answer: Answer | null;
  consumed_at: string | null;
  cause: Cause | null;
  outcome: Outcome | null;
  erased_at: string | null;
}

/** What a grant covers. */
export type Pattern =
  | { kind: "exact" | "command" }
  | { kind: "prefixes"; prefixes: string[] }
  | { kind: "reads" | "edits"; under: string }
  | { kind: "arguments"; fixed: string[] };

/** A grant that can be given with an approval. */
export interface GrantChoice {
  pattern: Pattern;
  /** What it covers, in words. */
  covers: string;
}

export interface Grant {
  id: string;
  state: GrantState;
  /** `deny` for a denial that stands for a session. */
  decision: Decision;
  scope: Scope;
  pattern: Pattern;
  agent: string;
  action: Ask["action"];
  binding: Binding;
  ask_id: string;
  granted_by: string;
  created_at: string;
  expires_at: string;
  max_uses: number | null;
  uses: number;
  revoked_at: string | null;
  revoked_by: string | null;
  erased_at: string | null;
}

/** How many asks and grants `revokeAll` ended. */
export interface Revoked {
  asks: number;
  grants: number;
}

export interface Key {
  id: string;
  name: string;
  role: Role;
  groups: string[];
  workspace: string;
  only: Binding | null;
  root: boolean;
  label: string | null;
  /** The start of the secret. */
  prefix: string | null;
  created_by: string | null;
  created_at: string;
  last_used_at: string | null;
  expires_at: string | null;
  revoked_at: string | null;
}

export interface NewKey extends Key {
  /** Shown this once. */
  secret: string;
}

export interface LogEvent {
  seq: number;
  workspace: string;
  type: string;
  at: string;
  actor: string | null;
  ask_id: string | null;
  digest: string | null;
  data: JsonObject;
  hash: string;
}

export interface Checkpoint {
  workspace: string;
  seq: number;
  hash: string;
  checkpoint: string;
}

export interface Ticket {
  ticket: string;
  expires_at: string;
}

/** Lets one end user see and answer the asks that need their approval. */
export interface Token {
  token: string;
  expires_at: string;
}

export interface LoginLink {
  url: string;
  expires_at: string;
}

/** The contents of `/.well-known/jwks.json`. */
export interface PublicKeys {
  keys: { kty: string; crv: string; kid: string; x: string }[];
}

/** A consumed approval: run `arguments`, once. */
export interface Approval<Arguments = JsonObject> {
  /** What was asked, or the person's edit. Nothing has checked an edit against this type. */
  arguments: Arguments;
  edited: boolean;
  ask: Ask;
  receipt: string;
}
