openapi: 3.1.0
info:
  title: askd
  description: |-
    An approval service for AI agents. An agent asks, a person answers, and the agent consumes that approval, for that action, once.

    Bodies and query strings are closed: an unknown field is refused and named. `null` in an optional field means absent, and an empty body means `{}`. Responses may gain fields. Limits are shown at their defaults. An unknown route is 404 `not_found`, and an unknown method 405 `method_not_allowed`. Every response has an `x-request-id`: the request's own, if it sent 1 to 64 of `A-Za-z0-9._-`.

    Read and write `arguments` and `metadata` with a JSON library that keeps all of a number's digits. A rounded number is another action.
  license:
    name: Apache-2.0
    identifier: Apache-2.0
  version: 0.1.0
servers:
- url: /
paths:
  /v1/asks:
    get:
      tags:
      - asks
      summary: List or search asks
      description: |-
        An agent sees its own. An end user's token sees those that are routed to its user, and cannot send `q` or
        `answered_by`. A page holds at most `limit` asks, or about 8 MiB.
      operationId: list_asks
      parameters:
      - name: action
        in: query
        description: The action's name.
        required: false
        schema:
          type: string
          maxLength: 1000
          minLength: 1
      - name: agent
        in: query
        description: The agent's name.
        required: false
        schema:
          type: string
          maxLength: 200
          minLength: 1
      - name: binding.user
        in: query
        description: A binding entry that must be there, exactly. Any key works in place of `user`, and several can be given.
        required: false
        schema:
          type: string
      - name: state
        in: query
        description: Every state by default.
        required: false
        schema:
          type: string
          description: '`pending` and `approved` are live; the others are final.'
          enum:
          - pending
          - approved
          - denied
          - consumed
          - expired
        example: pending
      - name: q
        in: query
        description: Whole words that must all be in the title or the arguments, in any letter case.
        required: false
        schema:
          type: string
          maxLength: 500
      - name: answered_by
        in: query
        description: A person who decided the ask, voted for it or gave its grant, or `policy:` and a rule's name.
        required: false
        schema:
          type: string
          maxLength: 500
      - name: decision
        in: query
        required: false
        schema:
          type: string
          enum:
          - approve
          - deny
      - name: since
        in: query
        description: Asks made from this time on. It is an RFC 3339 time, or a date in UTC.
        required: false
        schema:
          type: string
        example: 2026-03-01
      - name: until
        in: query
        description: Asks made before this time, or up to the end of this date in UTC.
        required: false
        schema:
          type: string
        example: 2126-03-31T12:00:00Z
      - name: mine
        in: query
        description: Only the pending asks that the caller may answer, and has not voted on.
        required: false
        schema:
          type: boolean
      - name: order
        in: query
        description: '`oldest` by default.'
        required: false
        schema:
          type: string
          description: Which asks come first in a list.
          enum:
          - oldest
          - newest
      - name: limit
        in: query
        description: The most items to return. A page can be shorter, even empty, and still have a `next_cursor`.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
      responses:
        '200':
          description: A page of asks, in the order that they were requested.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AskPage'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
    post:
      tags:
      - asks
      summary: Request an ask
      description: |-
        For agents. Two requests are the same when agent, kind, digest and `editable` are equal; the first one's other
        fields stand. With `consume`, an ask that a rule or a grant approves is consumed too, and the reply has a `receipt`.
      operationId: request_ask
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewAsk'
            examples:
              approval:
                value:
                  action:
                    arguments:
                      command: rm -rf build
                    effect: execute
                    name: shell
                  binding:
                    call: call_4
                    session: s-81
                    user: u-7
                  id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
                  title: Delete the build folder
              edit:
                value:
                  action:
                    arguments:
                      command: rm -rf build
                    name: shell
                  editable: true
              plan:
                value:
                  action:
                    arguments:
                      modes:
                      - auto
                      - step
                      plan: |-
                        1. Add the column
                        2. Fill it
                    name: review_plan
                  kind: plan
              question:
                value:
                  action:
                    arguments:
                      questions:
                      - header: Region
                        options:
                        - label: Europe
                        - description: Nearer to most users
                          label: Asia
                        question: Where should it run?
                    name: ask_user
                  kind: question
        required: true
      responses:
        '200':
          description: The ask that this id already names, or the pending one that it joined.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Requested'
        '201':
          description: 'A new ask: pending, unless the policy or a grant has decided it.'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Requested'
              example:
                action:
                  arguments:
                    command: rm -rf build
                  effect: execute
                  name: shell
                answer: null
                binding:
                  call: call_4
                  session: s-81
                  user: u-7
                cause: null
                consumed_at: null
                created_at: 2026-03-01T09:30:00.000000Z
                detail: null
                digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
                editable: false
                erased_at: null
                expires_at: 2026-03-01T10:00:00.000000Z
                id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
                kind: approval
                metadata: {}
                outcome: null
                proposed: null
                requested_by: builder
                route: null
                state: pending
                title: Delete the build folder
                ttl_seconds: 1800
                url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
                use_within_seconds: null
                votes: []
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`id_conflict`. The ask is included only if this key may see it.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                id_conflict:
                  $ref: '#/components/examples/id_conflict'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/{id}:
    get:
      tags:
      - asks
      summary: Read an ask
      description: |-
        With `wait`, returns once the ask is no longer pending or the time is over. Reading `approved` is no
        permission to run: only a consume is.
      operationId: read_ask
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      - name: wait
        in: query
        description: Seconds to wait while the ask is pending. Stay under 55 behind a proxy.
        required: false
        schema:
          type: number
          format: double
          maximum: 300
          minimum: 0
        example: 0
      responses:
        '200':
          description: The ask.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ask'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/{id}/answer:
    post:
      tags:
      - asks
      summary: Answer an ask
      description: |-
        For operators, admins and end users' tokens. The same answer from the same person again is a replay. A token
        cannot send `arguments`, `grant`, `for_session` or `on_behalf_of`. An answer that does
        not fit what was asked is 400 `invalid_field`, and a grant that reaches beyond the key's `only` is 403. So is an
        answer from someone outside the route's `groups`, or from the requester whom it excludes.
      operationId: answer_ask
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewAnswer'
            examples:
              approve:
                value:
                  decision: approve
              deny:
                value:
                  decision: deny
                  reason: Clean only the cache.
              edit:
                value:
                  arguments:
                    command: rm -rf build/cache
                  decision: approve
              grant:
                value:
                  decision: approve
                  grant:
                    max_uses: 5
                    scope: session
              plan:
                value:
                  decision: approve
                  mode: step
              question:
                value:
                  answers:
                  - header: Region
                    selected:
                    - Europe
                  decision: approve
        required: true
      responses:
        '200':
          description: The answer is recorded. After an approval short of the count, the ask is still pending.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AskChanged'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`already_decided`, `expired`, `digest_mismatch` or `denied_by_policy`, with the ask.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                already_decided:
                  $ref: '#/components/examples/already_decided'
                denied_by_policy:
                  $ref: '#/components/examples/denied_by_policy'
                digest_mismatch:
                  $ref: '#/components/examples/digest_mismatch'
                expired:
                  $ref: '#/components/examples/expired'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/export:
    get:
      tags:
      - asks
      summary: Export asks
      description: |-
        For operators, auditors and admins. It sends every ask that the list would. In the CSV, an apostrophe comes before
        whatever a spreadsheet could take for a formula, and hidden characters are spelt out. The JSON lines are exact. If
        askd fails partway, it breaks the connection.
      operationId: export_asks
      parameters:
      - name: action
        in: query
        description: The action's name.
        required: false
        schema:
          type: string
          maxLength: 1000
          minLength: 1
      - name: agent
        in: query
        description: The agent's name.
        required: false
        schema:
          type: string
          maxLength: 200
          minLength: 1
      - name: binding.user
        in: query
        description: A binding entry that must be there, exactly. Any key works in place of `user`, and several can be given.
        required: false
        schema:
          type: string
      - name: state
        in: query
        description: Every state by default.
        required: false
        schema:
          type: string
          description: '`pending` and `approved` are live; the others are final.'
          enum:
          - pending
          - approved
          - denied
          - consumed
          - expired
        example: pending
      - name: q
        in: query
        description: Whole words that must all be in the title or the arguments, in any letter case.
        required: false
        schema:
          type: string
          maxLength: 500
      - name: answered_by
        in: query
        description: A person who decided the ask, voted for it or gave its grant, or `policy:` and a rule's name.
        required: false
        schema:
          type: string
          maxLength: 500
      - name: decision
        in: query
        required: false
        schema:
          type: string
          enum:
          - approve
          - deny
      - name: since
        in: query
        description: Asks made from this time on. It is an RFC 3339 time, or a date in UTC.
        required: false
        schema:
          type: string
        example: 2026-03-01
      - name: until
        in: query
        description: Asks made before this time, or up to the end of this date in UTC.
        required: false
        schema:
          type: string
        example: 2126-03-31T12:00:00Z
      - name: mine
        in: query
        description: Only the pending asks that the caller may answer, and has not voted on.
        required: false
        schema:
          type: boolean
      - name: order
        in: query
        description: '`oldest` by default.'
        required: false
        schema:
          type: string
          description: Which asks come first in a list.
          enum:
          - oldest
          - newest
      - name: format
        in: query
        description: '`csv` by default.'
        required: false
        schema:
          type: string
          enum:
          - csv
          - jsonl
      responses:
        '200':
          description: A file.
          content:
            text/csv:
              schema:
                type: string
            application/x-ndjson:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/{id}/erase:
    post:
      tags:
      - asks
      summary: Erase an ask's content
      description: |-
        For admins. It erases what retention would: the arguments and all free text, here and in the grant that the ask
        made. If either is still live, it is revoked first. The action's name, the binding and the log stay.
      operationId: erase_ask
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Nothing'
        required: false
      responses:
        '200':
          description: The ask, without its content.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AskChanged'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/erase:
    post:
      tags:
      - asks
      summary: Erase the content of every ask that matches
      description: |-
        For admins, such as when an end user asks to be forgotten. If the filter has `user`, that entry is erased from the
        bindings too. It commits in steps; after an error, repeat it.
      operationId: erase_asks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EraseAll'
            example:
              binding:
                user: u-9
        required: true
      responses:
        '200':
          description: How many it erased.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AllErased'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/{id}/consume:
    post:
      tags:
      - asks
      summary: Consume an approval
      description: |-
        For the ask's agent, just before it acts. **Only a 200 means run.** With `wait`, a pending ask is consumed the
        moment that it is approved. The same `attempt` and action is a replay, until the receipt's `exp` or an outcome.
      operationId: consume_ask
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      - name: wait
        in: query
        description: Seconds to wait while the ask is pending. Stay under 55 behind a proxy.
        required: false
        schema:
          type: number
          format: double
          maximum: 300
          minimum: 0
        example: 0
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Consume'
            example:
              action:
                arguments:
                  command: rm -rf build
                effect: execute
                name: shell
              attempt: 6f1c0e7ab2d94c58a3e1
              binding:
                call: call_4
                session: s-81
                user: u-7
        required: true
      responses:
        '200':
          description: Run the action, once.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Consumed'
              example:
                ask:
                  action:
                    arguments:
                      command: rm -rf build
                    effect: execute
                    name: shell
                  answer:
                    at: 2026-03-01T09:30:40.000000Z
                    by: ops
                    decision: approve
                    on_behalf_of: null
                    reason: null
                    via: operator
                  binding:
                    call: call_4
                    session: s-81
                    user: u-7
                  cause: null
                  consumed_at: 2026-03-01T09:30:41.000000Z
                  created_at: 2026-03-01T09:30:00.000000Z
                  detail: null
                  digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
                  editable: false
                  erased_at: null
                  expires_at: 2026-03-01T10:00:00.000000Z
                  id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
                  kind: approval
                  metadata: {}
                  outcome: null
                  proposed: null
                  requested_by: builder
                  route: null
                  state: consumed
                  title: Delete the build folder
                  ttl_seconds: 1800
                  url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
                  use_within_seconds: null
                  votes:
                  - at: 2026-03-01T09:30:40.000000Z
                    by: ops
                    digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
                    on_behalf_of: null
                    reason: null
                receipt: HEADER.CLAIMS.SIGNATURE
                replayed: false
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: 'Do not run it: `digest_mismatch`, `action_edited`, `still_pending`, `denied`, `expired` or `already_consumed`, with the ask.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                action_edited:
                  $ref: '#/components/examples/action_edited'
                already_consumed:
                  $ref: '#/components/examples/already_consumed'
                denied:
                  $ref: '#/components/examples/denied'
                digest_mismatch:
                  $ref: '#/components/examples/digest_mismatch'
                expired:
                  $ref: '#/components/examples/expired'
                still_pending:
                  $ref: '#/components/examples/still_pending'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/consume:
    post:
      tags:
      - asks
      summary: Consume several approvals, or none
      description: For a step that needs them all.
      operationId: consume_asks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ConsumeAll'
            example:
              attempt: 6f1c0e7ab2d94c58a3e1
              items:
              - action:
                  arguments:
                    command: rm -rf build
                  effect: execute
                  name: shell
                binding:
                  call: call_4
                  session: s-81
                  user: u-7
                id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
        required: true
      responses:
        '200':
          description: All were consumed. Run the actions, once.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AllConsumed'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: 'None was consumed. The first refusal, with `pointer` at its item: `digest_mismatch`, `action_edited`, `still_pending`, `denied`, `expired` or `already_consumed`.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                action_edited:
                  $ref: '#/components/examples/action_edited'
                already_consumed:
                  $ref: '#/components/examples/already_consumed'
                denied:
                  $ref: '#/components/examples/denied'
                digest_mismatch:
                  $ref: '#/components/examples/digest_mismatch'
                expired:
                  $ref: '#/components/examples/expired'
                still_pending:
                  $ref: '#/components/examples/still_pending'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/{id}/outcome:
    post:
      tags:
      - asks
      summary: Report how a consumed action went
      description: For the ask's agent, once; the same report again is a replay. After it, the consume can no longer be replayed.
      operationId: report_outcome
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewOutcome'
            example:
              note: Freed 2 GB.
              status: succeeded
        required: true
      responses:
        '200':
          description: The outcome is recorded.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AskChanged'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`conflict` if it has another outcome, is only approved or is erased; else `still_pending`, `denied` or `expired`. With the ask.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
                denied:
                  $ref: '#/components/examples/denied'
                expired:
                  $ref: '#/components/examples/expired'
                still_pending:
                  $ref: '#/components/examples/still_pending'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/{id}/cancel:
    post:
      tags:
      - asks
      summary: Cancel an ask
      description: For the ask's agent.
      operationId: cancel_ask
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Nothing'
        required: false
      responses:
        '200':
          description: The ask has expired, with the cause `cancelled`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AskChanged'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`denied`, `already_consumed` or `expired`, with the ask.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                already_consumed:
                  $ref: '#/components/examples/already_consumed'
                denied:
                  $ref: '#/components/examples/denied'
                expired:
                  $ref: '#/components/examples/expired'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/{id}/revoke:
    post:
      tags:
      - asks
      summary: Revoke an ask
      description: For operators and admins. It also revokes the grant that the ask made or used.
      operationId: revoke_ask
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Nothing'
        required: false
      responses:
        '200':
          description: The ask has expired, with the cause `revoked`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AskChanged'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`denied`, `already_consumed` or `expired`, with the ask.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                already_consumed:
                  $ref: '#/components/examples/already_consumed'
                denied:
                  $ref: '#/components/examples/denied'
                expired:
                  $ref: '#/components/examples/expired'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/cancel:
    post:
      tags:
      - asks
      summary: Cancel every live ask that matches
      description: For an agent's clean-up after its own crash. It commits in steps; after an error, repeat it.
      operationId: cancel_asks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CancelAll'
            example:
              binding:
                session: s-81
        required: true
      responses:
        '200':
          description: How many asks it ended.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AllCancelled'
              example:
                cancelled: 2
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/revoke:
    post:
      tags:
      - asks
      summary: Revoke every live ask and grant that matches
      description: |-
        For operators and admins. It takes effect at once on every existing match, and then updates them in steps. After an
        error, repeat it. The agent can ask again, unless it is suspended.
      operationId: revoke_asks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RevokeAll'
            example:
              agent: builder
        required: true
      responses:
        '200':
          description: How many it ended.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AllRevoked'
              example:
                grants_revoked: 1
                revoked: 3
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/stream:
    get:
      tags:
      - stream
      summary: Follow the pending asks
      description: |-
        Server-Sent Events. A client that applies the frames to a map holds what `GET /v1/asks?state=pending` returns.

        | event | data | `id:` | meaning |
        |---|---|---|---|
        | `reset` | `{}` | one that always resets | clear the map; a snapshot follows |
        | `pending` | the schema `Ask` | none in a snapshot | add or replace |
        | `resolved` | the schema `Resolved` | yes | remove: it is no longer pending |
        | `ready` | `{}` | yes | the map is current |
        | `heartbeat` | `{}` | yes | every `Askd-Heartbeat-Seconds` |

        With the last id, on any replica, the client gets the deltas that it missed and then `ready`. An id that is
        unknown, too old, from another filter or from before a restore gets `reset`.
      operationId: stream_asks
      parameters:
      - name: action
        in: query
        description: The action's name.
        required: false
        schema:
          type: string
          maxLength: 1000
          minLength: 1
      - name: agent
        in: query
        description: The agent's name.
        required: false
        schema:
          type: string
          maxLength: 200
          minLength: 1
      - name: binding.user
        in: query
        description: A binding entry that must be there, exactly. Any key works in place of `user`, and several can be given.
        required: false
        schema:
          type: string
      - name: after
        in: query
        description: The last id that the client had.
        required: false
        schema:
          type: string
      - name: Last-Event-ID
        in: header
        description: The last id that the client had. It takes precedence over `after`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Frames, until the client leaves, its key ends or the replica stops.
          headers:
            Askd-Heartbeat-Seconds:
              schema:
                type: integer
                format: int32
                minimum: 0
              description: 'The time between heartbeats: 15 by default.'
          content:
            text/event-stream:
              schema:
                $ref: '#/components/schemas/Frame'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
      security:
      - key: []
      - ticket: []
  /v1/stream/tickets:
    post:
      tags:
      - stream
      summary: Get a ticket for the stream
      description: |-
        A browser's `EventSource` cannot send a key. A ticket shows what its key would, can be reused, and is checked
        for expiry only on connecting. One that is made from an end user's token, and its stream, end with the token.
      operationId: create_ticket
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Nothing'
        required: false
      responses:
        '201':
          description: A short-lived ticket.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/grants:
    get:
      tags:
      - grants
      summary: List grants
      description: For operators, auditors and admins.
      operationId: list_grants
      parameters:
      - name: state
        in: query
        description: Every state by default.
        required: false
        schema:
          type: string
          description: Only an `active` grant approves.
          enum:
          - active
          - exhausted
          - expired
          - revoked
        example: active
      - name: action
        in: query
        description: The action's name.
        required: false
        schema:
          type: string
          maxLength: 1000
          minLength: 1
      - name: agent
        in: query
        description: The agent's name.
        required: false
        schema:
          type: string
          maxLength: 200
          minLength: 1
      - name: binding.user
        in: query
        description: A binding entry that must be there, exactly. Any key works in place of `user`, and several can be given.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: The most items to return. A page can be shorter, even empty, and still have a `next_cursor`.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
      responses:
        '200':
          description: A page of grants, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GrantPage'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/grants/{id}:
    get:
      tags:
      - grants
      summary: Read a grant
      description: For operators, auditors and admins.
      operationId: read_grant
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      responses:
        '200':
          description: The grant.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Grant'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
    delete:
      tags:
      - grants
      summary: Revoke a grant
      description: For operators and admins. Its approvals that are not yet consumed expire, the first included.
      operationId: revoke_grant
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      responses:
        '200':
          description: The grant is revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GrantRevoked'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/asks/{id}/grant-choices:
    get:
      tags:
      - grants
      summary: List the grants that an ask offers
      description: For operators, auditors and admins. To give one, send its `pattern` in the `grant` of an approval.
      operationId: list_grant_choices
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      responses:
        '200':
          description: The choices, from the narrowest to the widest.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GrantChoices'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/keys:
    get:
      tags:
      - keys
      summary: List keys
      description: For admins. Revoked and expired keys are included.
      operationId: list_keys
      parameters:
      - name: name
        in: query
        description: A principal's name.
        required: false
        schema:
          type: string
          maxLength: 200
          minLength: 1
      - name: workspace
        in: query
        description: The workspace, which is the caller's own by default. Only the root key may name another.
        required: false
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,64}$
      - name: limit
        in: query
        description: The most items to return. A page can be shorter, even empty, and still have a `next_cursor`.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
      responses:
        '200':
          description: A page of keys, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyPage'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
    post:
      tags:
      - keys
      summary: Make a key
      description: For admins.
      operationId: create_key
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewKey'
            example:
              name: builder
              only:
                user: u-7
              role: agent
        required: true
      responses:
        '200':
          description: The key that an earlier request with this `id` made, without its secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyCreated'
        '201':
          description: The key, with its secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyCreated'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`conflict`: the name has another role or other groups, looks like another name, or is the root key''s. `id_conflict`: the id is that of a different key.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
                id_conflict:
                  $ref: '#/components/examples/id_conflict'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/keys/{id}:
    delete:
      tags:
      - keys
      summary: Revoke a key
      description: |-
        For admins; the root key reaches every workspace. It takes effect on every replica within a second, and ends the
        key's streams and waits. If it was a person's last valid key and they have no account, their grants,
        unconsumed approvals and votes end too. An agent's asks and grants stay.
      operationId: revoke_key
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      responses:
        '200':
          description: The key is revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyRevoked'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '409':
          description: '`conflict`: it is the root key.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/keys/revoke:
    post:
      tags:
      - keys
      summary: Revoke a key by its secret
      description: |-
        For any key of the same workspace, the leaked key included; the root key reaches every workspace. It has the same
        effects as revoking the key by its id.
      operationId: revoke_secret
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RevokeSecret'
            example:
              secret: askd_3f9c1a7…
        required: true
      responses:
        '200':
          description: The key is revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyRevoked'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`conflict`: it is the root key.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/invitations:
    post:
      tags:
      - keys
      summary: Invite a person
      description: |-
        For admins. The link works once, within seven days. Fetching it does not use it up: the person presses a button,
        and then has a key of their own and is signed in to the inbox.
      operationId: invite
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewInvitation'
            example:
              groups:
              - finance
              name: ana
              role: operator
        required: true
      responses:
        '201':
          description: The invitation.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Invitation'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`conflict`: the name has another role or other groups, looks like another name, or is the root key''s.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/login-links:
    post:
      tags:
      - keys
      summary: Get a link that signs in to the inbox
      description: |-
        For operators, auditors and admins, each for its own key. It works once, on any replica, within 15 minutes.
        Fetching it does not use it up: a person presses a button.
      operationId: create_login_link
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Nothing'
        required: false
      responses:
        '201':
          description: A one-time link.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LoginLink'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/tokens:
    post:
      tags:
      - keys
      summary: Issue a token for an end user
      description: |-
        For portals. The token lists, reads, streams and answers the asks that are routed to its user, and nothing else. It
        is not stored, and it ends at its deadline or with the portal's key.
      operationId: create_token
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewToken'
            example:
              ttl_seconds: 900
              user: u-7
        required: true
      responses:
        '201':
          description: A short-lived token.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Token'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/principals:
    get:
      tags:
      - keys
      summary: List principals
      description: For admins. Those who have lost access are included.
      operationId: list_principals
      parameters:
      - name: workspace
        in: query
        description: The workspace, which is the caller's own by default. Only the root key may name another.
        required: false
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,64}$
      - name: limit
        in: query
        description: The most items to return. A page can be shorter, even empty, and still have a `next_cursor`.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
      responses:
        '200':
          description: A page of agents and people, in order of name.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PrincipalPage'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/principals/{name}:
    get:
      tags:
      - keys
      summary: Read a principal
      description: For admins.
      operationId: read_principal
      parameters:
      - name: name
        in: path
        description: A principal's name, percent-encoded.
        required: true
        schema:
          type: string
        example: builder
      - name: workspace
        in: query
        description: The workspace, which is the caller's own by default. Only the root key may name another.
        required: false
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,64}$
      responses:
        '200':
          description: The agent or person.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Principal'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
    patch:
      tags:
      - keys
      summary: Change a principal
      description: |-
        For admins. The change is in force on every replica, for all of the person's keys and sessions, by the time that the
        call returns, which takes about a second. Votes and unconsumed approvals that the person could no longer give end.
        So do the grants of someone who may no longer answer at all.
      operationId: update_principal
      parameters:
      - name: name
        in: path
        description: A principal's name, percent-encoded.
        required: true
        schema:
          type: string
        example: builder
      - name: workspace
        in: query
        description: The workspace, which is the caller's own by default. Only the root key may name another.
        required: false
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,64}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PrincipalUpdate'
        required: false
      responses:
        '200':
          description: The principal, as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PrincipalUpdated'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`conflict`: the change does not fit an agent, a person or the root key, or an alias is someone else''s.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/principals/{name}/suspend:
    post:
      tags:
      - keys
      summary: Suspend a principal
      description: |-
        An operator may suspend an agent, and an admin may suspend anyone. The suspension is in force on every replica by
        the time that the call returns. An agent's live asks and grants end, and its requests and consumes get 403
        `suspended`. A person's grants, unconsumed approvals, votes and sessions end, and their keys get 403 `suspended`.
      operationId: suspend_principal
      parameters:
      - name: name
        in: path
        description: A principal's name, percent-encoded.
        required: true
        schema:
          type: string
        example: builder
      - name: workspace
        in: query
        description: The workspace, which is the caller's own by default. Only the root key may name another.
        required: false
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,64}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Nothing'
        required: false
      responses:
        '200':
          description: It is suspended.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PrincipalChanged'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`conflict`: it is the root key''s name.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/principals/{name}/resume:
    post:
      tags:
      - keys
      summary: Resume a principal
      description: For whoever may suspend it. Its keys work again. What ended with the suspension stays ended.
      operationId: resume_principal
      parameters:
      - name: name
        in: path
        description: A principal's name, percent-encoded.
        required: true
        schema:
          type: string
        example: builder
      - name: workspace
        in: query
        description: The workspace, which is the caller's own by default. Only the root key may name another.
        required: false
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,64}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Nothing'
        required: false
      responses:
        '200':
          description: It is not suspended.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PrincipalChanged'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`conflict`: it is the root key''s name.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/workspaces:
    get:
      tags:
      - keys
      summary: List workspaces
      description: For the root key.
      operationId: list_workspaces
      parameters:
      - name: limit
        in: query
        description: The most items to return. A page can be shorter, even empty, and still have a `next_cursor`.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
      responses:
        '200':
          description: A page of workspaces, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspacePage'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/me:
    get:
      tags:
      - keys
      summary: Read who you are
      description: For any key but a portal's. It says whose the key is.
      operationId: read_me
      responses:
        '200':
          description: The caller.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Me'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
    patch:
      tags:
      - keys
      summary: Switch your notifications off or on
      description: For operators, auditors and admins.
      operationId: set_preferences
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Preferences'
            example:
              muted:
              - email
        required: true
      responses:
        '200':
          description: The caller.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Me'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/me/sign-out:
    post:
      tags:
      - keys
      summary: End a terminal's sign-in
      description: For the token from `askd login`, which then stops working. With a key, it does nothing.
      operationId: sign_out
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Nothing'
        required: false
      responses:
        '200':
          description: The sign-in has ended.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Nothing'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/devices:
    get:
      tags:
      - keys
      summary: List a person's devices
      description: For operators, auditors and admins. They are the caller's own, unless an admin names someone.
      operationId: list_devices
      parameters:
      - name: name
        in: query
        description: A principal's name.
        required: false
        schema:
          type: string
          maxLength: 200
          minLength: 1
      - name: workspace
        in: query
        description: The workspace, which is the caller's own by default. Only the root key may name another.
        required: false
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,64}$
      responses:
        '200':
          description: All of the devices, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DevicePage'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
    post:
      tags:
      - keys
      summary: Add a device
      description: |-
        For operators and admins, each for themselves. Subscribe the browser with the `push_key` of `GET /v1/me`. Each
        message is JSON with a `title`, a `body` and a `url`. Adding an endpoint again updates its device. A device is
        dropped when its push service answers 404 or 410, when the key that added it is revoked, and when its person has 20
        newer ones.
      operationId: add_device
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewDevice'
            example:
              endpoint: http://127.0.0.1:9000/push
              keys:
                auth: AAECAwQFBgcICQoLDA0ODw
                p256dh: BGsX0fLhLEJH-Lzm5WOkQPJ3A32BLeszoPShOUXYmMKWT-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU
        required: true
      responses:
        '201':
          description: The device.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Device'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/devices/{id}:
    delete:
      tags:
      - keys
      summary: Remove a device
      description: For its person, and for admins.
      operationId: remove_device
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      responses:
        '200':
          description: The device, as it was.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Device'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/policy:
    get:
      tags:
      - policy
      summary: Read the policy
      description: For auditors and admins.
      operationId: read_policy
      parameters:
      - name: version
        in: query
        description: The version to read. The default is the current policy.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 2147483647
          minimum: 1
      responses:
        '200':
          description: The policy.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
    put:
      tags:
      - policy
      summary: Apply a policy
      description: |-
        For admins. It replaces all the rules. Once this has returned, every replica routes new asks and edits by it. A
        `when` that is not CEL, or names what a rule cannot see, is 400 `invalid_field`.
      operationId: apply_policy
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewPolicy'
            example:
              rules:
              - name: reads
                then: allow
                when: action.name == 'read_file'
              - approvals: 2
                exclude_requester: true
                groups:
                - finance
                name: large refunds
                then: ask
                when: action.name == 'refund' && action.arguments.amount > 500
        required: true
      responses:
        '200':
          description: The policy in force.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicyApplied'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/policy/test:
    post:
      tags:
      - policy
      summary: Test a draft against history
      description: |-
        For auditors and admins. It routes a page of the asks that the key sees, newest first, as they were requested, and
        changes nothing. Send the same draft with each `next_cursor`.
      operationId: test_policy
      parameters:
      - name: action
        in: query
        description: The action's name.
        required: false
        schema:
          type: string
          maxLength: 1000
          minLength: 1
      - name: agent
        in: query
        description: The agent's name.
        required: false
        schema:
          type: string
          maxLength: 200
          minLength: 1
      - name: binding.user
        in: query
        description: A binding entry that must be there, exactly. Any key works in place of `user`, and several can be given.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: The most items to return. A page can be shorter, even empty, and still have a `next_cursor`.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewPolicy'
            example:
              rules:
              - name: shell
                then: allow
                when: action.name == 'shell'
        required: true
      responses:
        '200':
          description: What the draft would have done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicyTestPage'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/policy/suggestions:
    get:
      tags:
      - policy
      summary: Suggest rules
      description: |-
        For auditors and admins whose key has no filter. It proposes narrow `allow` rules for what people keep approving,
        and none that covers an ask that a person denied, edited or revoked. It changes nothing.
      operationId: suggest_rules
      responses:
        '200':
          description: Rules to add after those in force.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicySuggestions'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/webhooks:
    get:
      tags:
      - webhooks
      summary: List webhooks
      description: For admins.
      operationId: list_webhooks
      parameters:
      - name: limit
        in: query
        description: The most items to return. A page can be shorter, even empty, and still have a `next_cursor`.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
      responses:
        '200':
          description: A page of webhooks, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookPage'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
    post:
      tags:
      - webhooks
      summary: Add a webhook
      description: |-
        For admins. From now on each event is posted to it as `{type, timestamp, data}`, at least once and in order, signed
        as Standard Webhooks describes. `data` is the event, with its ask's `url`.
      operationId: create_webhook
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewWebhook'
            example:
              types:
              - ask.requested
              url: http://127.0.0.1:9000/askd
        required: true
      responses:
        '200':
          description: The webhook that an earlier request with this `id` made, without its secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookCreated'
        '201':
          description: The webhook, with its secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookCreated'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`conflict`: the workspace has 20 webhooks. `id_conflict`: the id is that of a different one.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
                id_conflict:
                  $ref: '#/components/examples/id_conflict'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/webhooks/{id}:
    get:
      tags:
      - webhooks
      summary: Read a webhook
      description: For admins.
      operationId: read_webhook
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      responses:
        '200':
          description: The webhook, and how its deliveries stand.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
    delete:
      tags:
      - webhooks
      summary: Remove a webhook
      description: For admins. Deliveries stop within about a second, and its backlog is not sent.
      operationId: remove_webhook
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      responses:
        '200':
          description: The webhook, as it was.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookChanged'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/webhooks/{id}/replay:
    post:
      tags:
      - webhooks
      summary: Replay a webhook
      description: |-
        For admins. It goes on at once from the event after `after`, whether that repeats events or skips them. This
        also enables a webhook that was disabled.
      operationId: replay_webhook
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WebhookReplay'
            example:
              after: 0
        required: true
      responses:
        '200':
          description: The webhook, at its new position.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookChanged'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`conflict`: the log ends before `after`.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/webhooks/{id}/rotate:
    post:
      tags:
      - webhooks
      summary: Rotate a webhook's secret
      description: |-
        For admins. For a day, each delivery is signed with the old secret as well as the new one. Rotating again within
        that day keeps both, so a rotation whose reply was lost can be repeated.
      operationId: rotate_webhook
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Nothing'
        required: false
      responses:
        '200':
          description: The webhook, with its new secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookCreated'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '409':
          description: '`conflict`: 10 old secrets still sign.'
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                conflict:
                  $ref: '#/components/examples/conflict'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/accounts:
    get:
      tags:
      - keys
      summary: List the accounts of single sign-on
      description: For admins.
      operationId: list_accounts
      parameters:
      - name: workspace
        in: query
        description: The workspace, which is the caller's own by default. Only the root key may name another.
        required: false
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,64}$
      - name: limit
        in: query
        description: The most items to return. A page can be shorter, even empty, and still have a `next_cursor`.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
      responses:
        '200':
          description: A page of accounts, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AccountPage'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/accounts/{id}/sign-out:
    post:
      tags:
      - keys
      summary: End an account's sessions
      description: |-
        For admins; the root key reaches every workspace. Open streams end within a second. The person can sign in again
        for as long as the provider's claims give them a role.
      operationId: sign_out_account
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Nothing'
        required: false
      responses:
        '200':
          description: It has no session left.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AccountSignedOut'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '408':
          $ref: '#/components/responses/Error408'
        '413':
          $ref: '#/components/responses/Error413'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/accounts/{id}:
    delete:
      tags:
      - keys
      summary: Remove an account
      description: |-
        For admins; the root key reaches every workspace. Its sessions end, and its name goes to the next account that
        signs in with it. The keys of that name are revoked, and the person's grants, unconsumed approvals and votes end.
      operationId: remove_account
      parameters:
      - name: id
        in: path
        description: A UUID in any letter case, with or without hyphens.
        required: true
        schema:
          type: string
          format: uuid
        example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
      responses:
        '200':
          description: The account that was removed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AccountSignedOut'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '404':
          $ref: '#/components/responses/Error404'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/events:
    get:
      tags:
      - log
      summary: Read the log
      description: For auditors and admins. A key with `only` sees just the events of the asks and grants that match.
      operationId: list_events
      parameters:
      - name: after
        in: query
        description: The last `seq` that the reader has. `cursor` takes precedence over it.
        required: false
        schema:
          type: integer
          format: int64
          minimum: 0
      - name: ask
        in: query
        description: Only this ask's events.
        required: false
        schema:
          type: string
          format: uuid
      - name: limit
        in: query
        description: The most items to return. A page can be shorter, even empty, and still have a `next_cursor`.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
      responses:
        '200':
          description: A page of events, in commit order.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EventPage'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /v1/checkpoint:
    get:
      tags:
      - log
      summary: Get a signed checkpoint
      description: For auditors without `only`, and admins. Kept somewhere else, it shows later that the log up to here is unchanged.
      operationId: read_checkpoint
      responses:
        '200':
          description: The log's last event, signed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Checkpoint'
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /healthz:
    get:
      tags:
      - service
      summary: Check that the process is running
      operationId: check_health
      responses:
        '200':
          description: The process is running.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
      security:
      - {}
  /readyz:
    get:
      tags:
      - service
      summary: Check that this replica can serve requests
      operationId: check_readiness
      responses:
        '200':
          description: The database answers, and there is a key to sign with.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '503':
          $ref: '#/components/responses/Error503'
      security:
      - {}
  /metrics:
    get:
      tags:
      - service
      summary: Prometheus metrics
      description: |-
        For an auditor or an admin of the default workspace, without an `only` filter. `ASKD_METRICS_LISTEN` serves them on
        an address of their own, with no key.
      operationId: read_metrics
      responses:
        '200':
          description: Totals over all workspaces. Those from the database are NaN while it is away.
          content:
            text/plain:
              schema:
                type: string
              example: |
                askd_pending_asks 3
        '400':
          $ref: '#/components/responses/Error400'
        '401':
          $ref: '#/components/responses/Error401'
        '403':
          $ref: '#/components/responses/Error403'
        '429':
          $ref: '#/components/responses/Error429'
        '500':
          $ref: '#/components/responses/Error500'
        '503':
          $ref: '#/components/responses/Error503'
  /.well-known/jwks.json:
    get:
      tags:
      - service
      summary: Get the public keys for receipts and checkpoints
      description: Fetch them again when a token has an unknown `kid`.
      operationId: read_public_keys
      responses:
        '200':
          description: Every key that is not retired, newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Jwks'
      security:
      - {}
  /openapi.yaml:
    get:
      tags:
      - service
      summary: Read this OpenAPI document
      operationId: read_openapi
      responses:
        '200':
          description: OpenAPI 3.1.
          content:
            application/yaml:
              schema:
                $ref: '#/components/schemas/JsonObject'
      security:
      - {}
components:
  schemas:
    Account:
      type: object
      description: Someone who has come in by single sign-on. The role and groups are the principal's.
      required:
      - id
      - name
      - role
      - groups
      - workspace
      - issuer
      - subject
      - signed_in_at
      - sessions
      properties:
        id:
          type: string
          format: uuid
        name:
          type: string
          description: The principal.
          example: ana@example.com
        role:
          $ref: '#/components/schemas/Role'
        groups:
          type: array
          items:
            type: string
        workspace:
          type: string
          example: default
        issuer:
          type: string
        subject:
          type: string
          description: The provider's `sub`.
        signed_in_at:
          $ref: '#/components/schemas/Time'
        sessions:
          type: integer
          format: int64
          description: How many have not ended.
          minimum: 0
        suspended:
          type: boolean
          description: Present, and true, while the principal is suspended.
    AccountPage:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Account'
        next_cursor:
          type:
          - string
          - 'null'
          description: Null on the last page.
    AccountSignedOut:
      type: object
      required:
      - account
      - ended_sessions
      properties:
        account:
          $ref: '#/components/schemas/Account'
        ended_sessions:
          type: integer
          format: int64
    Action:
      type: object
      description: What will run.
      required:
      - name
      - arguments
      properties:
        name:
          type: string
          example: shell
        arguments:
          $ref: '#/components/schemas/JsonObject'
          description: With the key order and number spellings that were sent.
        effect:
          $ref: '#/components/schemas/Effect'
    AllCancelled:
      type: object
      required:
      - cancelled
      properties:
        cancelled:
          type: integer
          minimum: 0
    AllConsumed:
      type: object
      required:
      - items
      - replayed
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Receipted'
          description: In the order given.
        replayed:
          type: boolean
    AllErased:
      type: object
      required:
      - erased
      - revoked
      - grants_revoked
      properties:
        erased:
          type: integer
          description: How many asks were erased now.
          minimum: 0
        revoked:
          type: integer
          description: How many asks were still live, and ended.
          minimum: 0
        grants_revoked:
          type: integer
          minimum: 0
    AllRevoked:
      type: object
      required:
      - revoked
      - grants_revoked
      properties:
        revoked:
          type: integer
          description: How many asks ended.
          minimum: 0
        grants_revoked:
          type: integer
          minimum: 0
    Answer:
      type: object
      required:
      - decision
      - by
      - via
      - at
      - reason
      - on_behalf_of
      properties:
        decision:
          $ref: '#/components/schemas/Decision'
        by:
          type: string
          description: Who gave the deciding answer or the grant, `end user`, or `policy:` and a rule's name.
          example: ops
        via:
          $ref: '#/components/schemas/Via'
        at:
          $ref: '#/components/schemas/Time'
        reason:
          type:
          - string
          - 'null'
        on_behalf_of:
          type:
          - string
          - 'null'
          description: 'Whom the operator said that they answered for: recorded, never trusted.'
        arguments:
          $ref: '#/components/schemas/JsonObject'
          description: The edited arguments. Only these can be consumed.
        digest:
          $ref: '#/components/schemas/Digest'
          description: The digest of the action with the edited arguments.
        answers:
          type: array
          items:
            $ref: '#/components/schemas/RecordedSelection'
          description: For a question. Empty once erased.
        mode:
          type: string
          description: For a plan.
        grant_id:
          type: string
          format: uuid
          description: The grant that this answer made, or came from.
        other_grant_ids:
          type: array
          items:
            type: string
            format: uuid
          description: The other grants that it came from, if it took several to cover the parts of a command.
    Ask:
      type: object
      required:
      - id
      - kind
      - state
      - action
      - binding
      - title
      - detail
      - metadata
      - editable
      - ttl_seconds
      - use_within_seconds
      - digest
      - requested_by
      - created_at
      - expires_at
      - route
      - votes
      - proposed
      - answer
      - consumed_at
      - cause
      - outcome
      - erased_at
      - url
      properties:
        id:
          type: string
          format: uuid
          example: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
        kind:
          $ref: '#/components/schemas/Kind'
        state:
          $ref: '#/components/schemas/State'
        action:
          $ref: '#/components/schemas/Action'
        binding:
          $ref: '#/components/schemas/Binding'
        title:
          type:
          - string
          - 'null'
          description: The agent's own words, like `detail` and `metadata`. They decide nothing.
          example: Delete the build folder
        detail:
          type:
          - string
          - 'null'
        metadata:
          $ref: '#/components/schemas/JsonObject'
        editable:
          type: boolean
        needs_person:
          type: boolean
          description: Whether only a person may approve it. It is left out if false.
        ttl_seconds:
          type: integer
          format: int32
          example: 1800
          minimum: 0
        use_within_seconds:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
        digest:
          $ref: '#/components/schemas/Digest'
        requested_by:
          type: string
          description: The agent's name.
          example: builder
        created_at:
          $ref: '#/components/schemas/Time'
        expires_at:
          $ref: '#/components/schemas/Time'
        route:
          oneOf:
          - $ref: '#/components/schemas/Route'
            description: What the policy made of it, or of its last edit. Null if there was no policy.
          - type: 'null'
        escalated:
          type: boolean
          description: Whether its rule's `escalate` has let more groups answer. It is left out if false.
        why:
          type: string
          description: A sentence about the part of the request that decided its route, or about what is left of a budget.
        denied_before:
          $ref: '#/components/schemas/EarlierDenial'
        votes:
          type: array
          items:
            $ref: '#/components/schemas/Vote'
          description: People's approvals of the action as it now stands, oldest first, the deciding one included.
        void_votes:
          type: array
          items:
            $ref: '#/components/schemas/VoidVote'
          description: The latest 32 votes that no longer count. It is left out if there are none.
        proposed:
          oneOf:
          - $ref: '#/components/schemas/Proposed'
            description: An edit that awaits votes, or still did when the ask ended. Once approved, it is in `answer`.
          - type: 'null'
        answer:
          oneOf:
          - $ref: '#/components/schemas/Answer'
          - type: 'null'
        consumed_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
        cause:
          oneOf:
          - $ref: '#/components/schemas/Cause'
          - type: 'null'
        outcome:
          oneOf:
          - $ref: '#/components/schemas/Outcome'
          - type: 'null'
        erased_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
            description: When the arguments and the free text were erased, by retention or on request.
          - type: 'null'
        url:
          type: string
          description: 'Its page in the inbox. The link holds no secret: whoever follows it must sign in.'
          example: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
    AskChanged:
      type: object
      required:
      - ask
      - replayed
      properties:
        ask:
          $ref: '#/components/schemas/Ask'
        replayed:
          type: boolean
          description: This had been done before, and nothing changed now.
    AskPage:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Ask'
        next_cursor:
          type:
          - string
          - 'null'
          description: Null on the last page.
    Binding:
      type: object
      description: Where and for whom an action runs. `session` and `call` have a meaning for grants; all other keys are the caller's. The limit of each key and value is in bytes of UTF-8.
      additionalProperties:
        type: string
        maxLength: 4096
      propertyNames:
        type: string
        maxLength: 4096
      examples:
      - call: call_4
        session: s-81
        user: u-7
      maxProperties: 32
    BindingFilter:
      type: object
      description: Matches a binding that has each of these entries, exactly.
      additionalProperties:
        type: string
        maxLength: 4096
      propertyNames:
        type: string
        maxLength: 4096
      examples:
      - user: u-7
      maxProperties: 32
      minProperties: 1
    CancelAll:
      type: object
      required:
      - binding
      properties:
        binding:
          $ref: '#/components/schemas/BindingFilter'
      additionalProperties: false
    Cause:
      type: string
      description: Why an ask expired.
      enum:
      - deadline
      - cancelled
      - revoked
      - suspended
      - restored
    Channel:
      type: string
      description: A way to notify a person.
      enum:
      - email
      - push
    Checkpoint:
      type: object
      required:
      - workspace
      - seq
      - hash
      - checkpoint
      properties:
        workspace:
          type: string
        seq:
          type: integer
          format: int64
        hash:
          $ref: '#/components/schemas/Digest'
        checkpoint:
          type: string
          description: |-
            A compact JWS (EdDSA, `typ` `askd-checkpoint+jwt`) with the claims `iss`, `workspace`, `kind`, `seq`, `hash`
            and `iat`.
    Code:
      type: string
      description: What went wrong. Programs should go by this, not by `detail`.
      enum:
      - invalid_json
      - unknown_field
      - invalid_field
      - unauthenticated
      - forbidden
      - suspended
      - not_found
      - method_not_allowed
      - timeout
      - id_conflict
      - already_decided
      - still_pending
      - denied
      - expired
      - already_consumed
      - digest_mismatch
      - action_edited
      - denied_by_policy
      - conflict
      - too_large
      - too_many
      - internal
      - unavailable
    Consume:
      type: object
      description: What the agent is about to run.
      required:
      - action
      properties:
        action:
          $ref: '#/components/schemas/NewAction'
        binding:
          oneOf:
          - $ref: '#/components/schemas/Binding'
          - type: 'null'
        attempt:
          type:
          - string
          - 'null'
          description: |-
            A fresh random string that makes a lost response safe to retry. Keep it only in memory: whoever
            repeats it is told to run the action.
          maxLength: 128
          minLength: 16
      additionalProperties: false
    ConsumeAll:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/ConsumeItem'
          description: No id twice.
          maxItems: 100
          minItems: 1
        attempt:
          type:
          - string
          - 'null'
          description: As for one ask. A replay needs every item to have been consumed with it.
          maxLength: 128
          minLength: 16
      additionalProperties: false
    ConsumeAtOnce:
      type: object
      description: Consumes the ask at once, if a rule or a grant approves it as it is created. The reply then has a `receipt`.
      properties:
        attempt:
          type:
          - string
          - 'null'
          description: As in a consume. With the request's `id`, it makes a lost response safe to retry.
          maxLength: 128
          minLength: 16
      additionalProperties: false
    ConsumeItem:
      type: object
      required:
      - id
      - action
      properties:
        id:
          type: string
          format: uuid
        action:
          $ref: '#/components/schemas/NewAction'
        binding:
          oneOf:
          - $ref: '#/components/schemas/Binding'
          - type: 'null'
      additionalProperties: false
    Consumed:
      type: object
      required:
      - ask
      - receipt
      - replayed
      properties:
        ask:
          $ref: '#/components/schemas/Ask'
        receipt:
          type: string
          description: A signed proof of the consume, as in `Receipted`.
        replayed:
          type: boolean
          description: This `attempt` had consumed it before.
    Decision:
      type: string
      enum:
      - approve
      - deny
    Device:
      type: object
      required:
      - id
      - name
      - label
      - service
      - created_at
      - error
      properties:
        id:
          type: string
          format: uuid
        name:
          type: string
          description: The person.
          example: ana
        label:
          type:
          - string
          - 'null'
          example: Firefox on Android
        service:
          type: string
          description: The host of its push service.
          example: updates.push.services.mozilla.com
        created_at:
          $ref: '#/components/schemas/Time'
        error:
          type:
          - string
          - 'null'
          description: Why its messages are failing. Null if they are not.
    DeviceKeys:
      type: object
      required:
      - p256dh
      - auth
      properties:
        p256dh:
          type: string
          description: The browser's P-256 public key, uncompressed, in base64url.
          pattern: ^[A-Za-z0-9_-]{87}=?$
        auth:
          type: string
          description: Its 16-byte secret, in base64url.
          pattern: ^[A-Za-z0-9_-]{22}(==)?$
      additionalProperties: false
    DevicePage:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Device'
        next_cursor:
          type:
          - string
          - 'null'
          description: Null on the last page.
    Digest:
      type: string
      description: '`sha256:` and 64 hex digits.'
      examples:
      - sha256:250f99ff0f95086cafaec0dc5c8f855367d112b17f49365e24c1b8540c5b4f4f
      pattern: ^sha256:[0-9a-fA-F]{64}$
    EarlierDenial:
      type: object
      description: A person's denial of the same action by the same agent, in the hour before this ask.
      required:
      - ask_id
      - by
      - at
      - reason
      properties:
        ask_id:
          type: string
          format: uuid
        by:
          type: string
          example: ops
        at:
          $ref: '#/components/schemas/Time'
        reason:
          type:
          - string
          - 'null'
          description: The first 500 characters of the reason.
    Effect:
      type: string
      description: The agent's claim of what an action does.
      enum:
      - read
      - write
      - execute
      - external_write
    EraseAll:
      type: object
      required:
      - binding
      properties:
        binding:
          $ref: '#/components/schemas/BindingFilter'
          description: Matches a binding that has each of these entries, such as one `user`.
      additionalProperties: false
    Escalate:
      type: object
      description: 'For `ask`: lets more groups answer an ask that is still pending.'
      required:
      - after
      - groups
      properties:
        after:
          type: string
          description: How long after the request, such as `15m`.
        groups:
          type: array
          items:
            type: string
          maxItems: 32
          minItems: 1
      additionalProperties: false
      dependentSchemas:
        groups:
          properties:
            groups:
              items:
                maxLength: 200
                minLength: 1
                not:
                  pattern: ^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
          required:
          - groups
    Event:
      type: object
      required:
      - seq
      - workspace
      - type
      - at
      - actor
      - ask_id
      - digest
      - data
      - hash
      properties:
        seq:
          type: integer
          format: int64
          description: 1, 2, 3 in each workspace, with no gap.
        workspace:
          type: string
        type:
          $ref: '#/components/schemas/EventType'
        at:
          $ref: '#/components/schemas/Time'
        actor:
          type:
          - string
          - 'null'
          description: 'Null when nobody acted: a deadline, retention, or a new root key.'
        ask_id:
          type:
          - string
          - 'null'
          format: uuid
        digest:
          oneOf:
          - $ref: '#/components/schemas/Digest'
            description: Of what would run.
          - type: 'null'
        data:
          $ref: '#/components/schemas/JsonObject'
          description: Details by type. Never arguments, titles, reasons or notes.
        hash:
          $ref: '#/components/schemas/Digest'
          description: Over the 32 bytes of the hash before (zeros at first), then this event's canonical JSON without `hash`.
    EventPage:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Event'
        next_cursor:
          type:
          - string
          - 'null'
          description: Null on the last page.
    EventType:
      type: string
      enum:
      - ask.requested
      - ask.voted
      - ask.vote_voided
      - ask.reminded
      - ask.escalated
      - ask.approved
      - ask.denied
      - ask.consumed
      - ask.expired
      - ask.mismatch
      - ask.outcome
      - ask.erased
      - grant.created
      - grant.revoked
      - grant.erased
      - principal.changed
      - principal.suspended
      - principal.resumed
      - database.restored
      - database.restore_dismissed
      - key.created
      - key.revoked
      - key.signed_in
      - key.signed_out
      - device.added
      - device.removed
      - webhook.created
      - webhook.replayed
      - webhook.rotated
      - webhook.disabled
      - webhook.removed
      - policy.applied
      - account.signed_in
      - account.signed_out
      - account.removed
    Frame:
      oneOf:
      - type: object
        required:
        - event
        - data
        properties:
          event:
            type: string
            enum:
            - pending
          data:
            type: string
            contentMediaType: application/json
            contentSchema:
              $ref: '#/components/schemas/Ask'
          id:
            type: string
            description: Opaque. Resume from the last one.
      - type: object
        required:
        - event
        - data
        - id
        properties:
          event:
            type: string
            enum:
            - resolved
          data:
            type: string
            contentMediaType: application/json
            contentSchema:
              $ref: '#/components/schemas/Resolved'
          id:
            type: string
            description: Opaque. Resume from the last one.
      - type: object
        required:
        - event
        - data
        - id
        properties:
          event:
            type: string
            enum:
            - reset
            - ready
            - heartbeat
          data:
            type: string
            contentMediaType: application/json
            contentSchema:
              type: object
          id:
            type: string
            description: Opaque. Resume from the last one.
      description: 'One frame of the stream: its `event:`, `data:` and `id:` lines.'
      examples:
      - data: '{"id":"0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11","kind":"approval","state":"pending","action":{"name":"shell","arguments":{"command":"rm -rf build"},"effect":"execute"},"binding":{"user":"u-7","session":"s-81","call":"call_4"},"title":"Delete the build folder","detail":null,"metadata":{},"editable":false,"ttl_seconds":1800,"use_within_seconds":null,"digest":"sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e","requested_by":"builder","created_at":"2026-03-01T09:30:00.000000Z","expires_at":"2026-03-01T10:00:00.000000Z","route":null,"votes":[],"proposed":null,"answer":null,"consumed_at":null,"cause":null,"outcome":null,"erased_at":null,"url":"https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11"}'
        event: pending
      - data: '{"id":"0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11","state":"approved","cause":null,"answer":{"decision":"approve","by":"ops","via":"operator","at":"2026-03-01T09:30:40.000000Z","reason":null,"on_behalf_of":null}}'
        event: resolved
        id: 8-9d2e47b01a6cf358e3b0c44298fc1c14
      - data: '{}'
        event: heartbeat
        id: 8-9d2e47b01a6cf358e3b0c44298fc1c14
    Grant:
      type: object
      required:
      - id
      - state
      - decision
      - scope
      - pattern
      - agent
      - action
      - binding
      - ask_id
      - granted_by
      - created_at
      - expires_at
      - max_uses
      - uses
      - revoked_at
      - revoked_by
      - erased_at
      properties:
        id:
          type: string
          format: uuid
        state:
          $ref: '#/components/schemas/GrantState'
        decision:
          $ref: '#/components/schemas/Decision'
          description: '`deny` for a denial that stands for a session.'
        scope:
          $ref: '#/components/schemas/Scope'
        pattern:
          $ref: '#/components/schemas/Pattern'
        agent:
          type: string
          example: builder
        action:
          $ref: '#/components/schemas/Action'
        binding:
          $ref: '#/components/schemas/Binding'
          description: Without `call`, and for the scope `always` without `session`.
        ask_id:
          type: string
          format: uuid
          description: The ask whose answer made it.
        granted_by:
          type: string
          example: ops
        created_at:
          $ref: '#/components/schemas/Time'
        expires_at:
          $ref: '#/components/schemas/Time'
        max_uses:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
        uses:
          type: integer
          format: int64
          description: The asks that it has answered after the first.
        revoked_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
        revoked_by:
          type:
          - string
          - 'null'
        erased_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
    GrantChoice:
      type: object
      description: A grant that can be given with an approval.
      required:
      - pattern
      - covers
      properties:
        pattern:
          $ref: '#/components/schemas/Pattern'
        covers:
          type: string
          description: Exactly what it covers, in words.
          example: run commands that start with `cargo test` and name no path outside the project
    GrantChoices:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/GrantChoice'
          description: The first is the default. The list is empty if the caller can give no grant with this ask.
    GrantPage:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Grant'
        next_cursor:
          type:
          - string
          - 'null'
          description: Null on the last page.
    GrantRevoked:
      type: object
      required:
      - grant
      - replayed
      - revoked
      properties:
        grant:
          $ref: '#/components/schemas/Grant'
        replayed:
          type: boolean
        revoked:
          type: integer
          description: How many approvals expired with it.
          minimum: 0
    GrantState:
      type: string
      description: Only an `active` grant approves.
      enum:
      - active
      - exhausted
      - expired
      - revoked
    GrantTerms:
      type: object
      description: Approve the same action, or more, for the same agent and binding from now on, without asking.
      required:
      - scope
      properties:
        scope:
          $ref: '#/components/schemas/Scope'
        ttl_seconds:
          type:
          - integer
          - 'null'
          format: int32
          description: 12 hours for `session` and 30 days for `always` by default.
          maximum: 31536000
          minimum: 1
        max_uses:
          type:
          - integer
          - 'null'
          format: int32
          description: How many asks it may approve after this one. No limit by default.
          maximum: 1000000000
          minimum: 1
        pattern:
          oneOf:
          - $ref: '#/components/schemas/Pattern'
            description: What it covers. The default is `command` for a shell command, and otherwise `exact`.
          - type: 'null'
      additionalProperties: false
    Group:
      type: string
      description: A group's name. No control or invisible characters, and no space at either end.
      examples:
      - finance
      maxLength: 200
      minLength: 1
    Health:
      type: object
      required:
      - status
      properties:
        status:
          type: string
          example: ok
    Invitation:
      type: object
      required:
      - url
      - expires_at
      - key_id
      properties:
        url:
          type: string
          description: 'A secret: whoever accepts it first gets a key of this person''s, and is signed in.'
        expires_at:
          $ref: '#/components/schemas/Time'
        key_id:
          type: string
          format: uuid
          description: The invitation is listed among the keys. Revoke this one to withdraw it.
    JsonObject:
      type: object
      description: Any JSON object.
      additionalProperties: true
    Jwk:
      type: object
      description: An Ed25519 public key (RFC 8037). `kid` is its RFC 7638 thumbprint.
      required:
      - kty
      - crv
      - alg
      - use
      - kid
      - x
      properties:
        kty:
          type: string
          example: OKP
        crv:
          type: string
          example: Ed25519
        alg:
          type: string
          example: EdDSA
        use:
          type: string
          example: sig
        kid:
          type: string
        x:
          type: string
    Jwks:
      type: object
      required:
      - keys
      properties:
        keys:
          type: array
          items:
            $ref: '#/components/schemas/Jwk'
    Key:
      type: object
      required:
      - id
      - name
      - role
      - groups
      - workspace
      - only
      - root
      - label
      - prefix
      - created_by
      - created_at
      - last_used_at
      - expires_at
      - revoked_at
      properties:
        id:
          type: string
          format: uuid
        name:
          type: string
          description: The principal.
          example: builder
        role:
          $ref: '#/components/schemas/Role'
        groups:
          type: array
          items:
            type: string
        workspace:
          type: string
          example: default
        only:
          oneOf:
          - $ref: '#/components/schemas/Binding'
          - type: 'null'
        root:
          type: boolean
        suspended:
          type: boolean
          description: Present, and true, while the principal is suspended.
        label:
          type:
          - string
          - 'null'
          example: laptop
        prefix:
          type:
          - string
          - 'null'
          description: The start of the secret. Null for an invitation, the root key, or a key that version 0.1.0 made.
          example: askd_3f9c1a7
        created_by:
          type:
          - string
          - 'null'
          description: Who made it. Null for the root key.
          example: root
        created_at:
          $ref: '#/components/schemas/Time'
        last_used_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
            description: It can be a minute behind. Null if no use has been recorded.
          - type: 'null'
        expires_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
        revoked_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
    KeyCreated:
      allOf:
      - $ref: '#/components/schemas/Key'
      - type: object
        properties:
          secret:
            type: string
            description: Shown only when the key is made, and left out of the reply to a repeated request. askd keeps its hash.
    KeyPage:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Key'
        next_cursor:
          type:
          - string
          - 'null'
          description: Null on the last page.
    KeyRevoked:
      type: object
      required:
      - key
      - replayed
      properties:
        key:
          $ref: '#/components/schemas/Key'
        replayed:
          type: boolean
    Kind:
      type: string
      description: 'What the agent wants: permission to act, answers to questions, or a review of a plan.'
      enum:
      - approval
      - question
      - plan
    Limit:
      type: object
      description: How much an `allow` rule may approve in a rolling window. An ask that would pass it goes to people.
      required:
      - max
      - per
      properties:
        max:
          type: number
          format: double
          description: It can have 15 significant digits, or be any whole number below 2⁶⁴.
          exclusiveMinimum: 0
        per:
          type: string
          description: The window, such as `90s`, `10m`, `24h` or `7d`. It is at most 366 days.
        sum:
          type:
          - string
          - 'null'
          description: A CEL expression for an ask's amount, such as `action.arguments.amount`. Without it, each ask counts as 1.
          maxLength: 4096
          minLength: 1
        by:
          type:
          - string
          - 'null'
          description: A CEL expression, such as `binding.user`. Each of its values has a budget of its own.
          maxLength: 4096
          minLength: 1
      additionalProperties: false
    LoginLink:
      type: object
      required:
      - url
      - expires_at
      properties:
        url:
          type: string
          description: 'A secret: whoever opens it first is signed in with this key''s rights.'
        expires_at:
          $ref: '#/components/schemas/Time'
    Me:
      allOf:
      - $ref: '#/components/schemas/Principal'
      - type: object
        required:
        - only
        - root
        - key
        - push_key
        properties:
          only:
            oneOf:
            - $ref: '#/components/schemas/Binding'
            - type: 'null'
          root:
            type: boolean
          key:
            oneOf:
            - $ref: '#/components/schemas/Key'
              description: The key that made this request. Null after single sign-on.
            - type: 'null'
          push_key:
            type: string
            description: The `applicationServerKey` with which a browser subscribes to Web Push, in base64url.
      description: The caller.
    NewAction:
      type: object
      description: What will run.
      required:
      - name
      properties:
        name:
          type: string
          maxLength: 1000
          minLength: 1
        arguments:
          oneOf:
          - $ref: '#/components/schemas/JsonObject'
            description: '`{}` by default. Numbers keep all their digits.'
          - type: 'null'
        effect:
          oneOf:
          - $ref: '#/components/schemas/Effect'
          - type: 'null'
      additionalProperties: false
    NewAnswer:
      type: object
      required:
      - decision
      properties:
        decision:
          $ref: '#/components/schemas/Decision'
        reason:
          type:
          - string
          - 'null'
          description: The agent sees it. An empty reason is no reason.
          maxLength: 10000
        digest:
          oneOf:
          - $ref: '#/components/schemas/Digest'
            description: |-
              The digest of what the person saw. The answer is refused if that is not this ask's, or the edit's.
              While the ask has `proposed`, an approval must carry that digest.
          - type: 'null'
        on_behalf_of:
          type:
          - string
          - 'null'
          description: The person behind a key that several share. Recorded, never trusted.
          maxLength: 200
        arguments:
          oneOf:
          - $ref: '#/components/schemas/JsonObject'
            description: Arguments to run instead, if the ask is `editable`.
          - type: 'null'
        answers:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Selection'
          description: 'To approve a question: one for each of its questions.'
          maxItems: 32
          minItems: 1
        mode:
          type:
          - string
          - 'null'
          description: 'For a plan: one of its `modes`.'
          maxLength: 200
          minLength: 1
        grant:
          oneOf:
          - $ref: '#/components/schemas/GrantTerms'
            description: |-
              Not for a question, a plan, an edit, or an ask that needs more than any one operator. The
              scope `session` needs the ask to have a `binding.session`.
          - type: 'null'
        for_session:
          type:
          - boolean
          - 'null'
          description: |-
            With a denial: deny the same action for the rest of this `binding.session`, without asking. The denial
            is listed with the grants, and can be revoked like one.
      additionalProperties: false
      dependentSchemas:
        decision:
          allOf:
          - if:
              properties:
                decision:
                  const: deny
              required:
              - decision
            then:
              properties:
                answers:
                  type: 'null'
                arguments:
                  type: 'null'
                grant:
                  type: 'null'
                mode:
                  type: 'null'
          - if:
              properties:
                decision:
                  const: approve
              required:
              - decision
            then:
              properties:
                for_session:
                  enum:
                  - false
                  - null
    NewAsk:
      type: object
      required:
      - action
      properties:
        id:
          type:
          - string
          - 'null'
          format: uuid
          description: Makes a retry safe. A request with an id never joins another, unless it says `coalesce`.
        action:
          $ref: '#/components/schemas/NewAction'
          description: For a `question`, `arguments` is `QuestionArguments`. For a `plan` it is `PlanArguments`.
        binding:
          oneOf:
          - $ref: '#/components/schemas/Binding'
          - type: 'null'
        kind:
          oneOf:
          - $ref: '#/components/schemas/Kind'
            description: '`approval` by default.'
          - type: 'null'
        title:
          type:
          - string
          - 'null'
          maxLength: 1000
        detail:
          type:
          - string
          - 'null'
        metadata:
          oneOf:
          - $ref: '#/components/schemas/JsonObject'
          - type: 'null'
        ttl_seconds:
          type:
          - integer
          - 'null'
          format: int32
          description: Bounds both the answer and the consume. 1800 by default.
          maximum: 2592000
          minimum: 1
        use_within_seconds:
          type:
          - integer
          - 'null'
          format: int32
          description: If given, an approval sets `expires_at` to this long after the answer.
          maximum: 2592000
          minimum: 1
        editable:
          type:
          - boolean
          - 'null'
          description: Whether the arguments may be edited. By default only a plan's may; a question's never.
        needs_person:
          type:
          - boolean
          - 'null'
          description: Keeps every allow rule and every grant from approving it. False by default.
        coalesce:
          type:
          - boolean
          - 'null'
          description: Join a pending ask for the same request, and drop `id`. The default is true without an `id`, false with one.
        consume:
          oneOf:
          - $ref: '#/components/schemas/ConsumeAtOnce'
          - type: 'null'
      additionalProperties: false
      dependentSchemas:
        kind:
          allOf:
          - if:
              properties:
                kind:
                  const: question
              required:
              - kind
            then:
              properties:
                action:
                  properties:
                    arguments:
                      $ref: '#/components/schemas/QuestionArguments'
                  required:
                  - arguments
                editable:
                  enum:
                  - false
                  - null
          - if:
              properties:
                kind:
                  const: plan
              required:
              - kind
            then:
              properties:
                action:
                  properties:
                    arguments:
                      $ref: '#/components/schemas/PlanArguments'
                  required:
                  - arguments
    NewDevice:
      type: object
      description: The `endpoint` and the `keys` of a browser's `PushSubscription`.
      required:
      - endpoint
      - keys
      properties:
        endpoint:
          type: string
          description: Its host must have a public address, or one in `ASKD_WEBHOOK_ALLOW`.
          maxLength: 2000
          pattern: ^[Hh][Tt][Tt][Pp][Ss]?://
        keys:
          $ref: '#/components/schemas/DeviceKeys'
        label:
          type:
          - string
          - 'null'
          description: What people call the device, such as `Firefox on Android`.
          maxLength: 200
          minLength: 1
      additionalProperties: false
      dependentSchemas:
        label:
          properties:
            label:
              not:
                pattern: ^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
                type: string
          required:
          - label
    NewInvitation:
      type: object
      required:
      - name
      - role
      properties:
        name:
          type: string
          description: A new person, or one who has this role already, and these groups if they are given.
          maxLength: 200
          minLength: 1
        role:
          $ref: '#/components/schemas/Role'
          description: Any role but `agent`.
        groups:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Group'
          maxItems: 32
        email:
          type:
          - string
          - 'null'
          description: Where the person is notified of asks. askd does not send the link.
          example: ana@example.com
          maxLength: 200
        workspace:
          type:
          - string
          - 'null'
          description: Only the root key may name another than its own.
          pattern: ^[A-Za-z0-9._-]{1,64}$
      additionalProperties: false
      dependentSchemas:
        groups:
          properties:
            groups:
              items:
                maxLength: 200
                minLength: 1
                not:
                  pattern: ^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
          required:
          - groups
        name:
          properties:
            name:
              not:
                pattern: ^policy:|^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
          required:
          - name
        role:
          properties:
            role:
              not:
                enum:
                - agent
                - portal
          required:
          - role
    NewKey:
      type: object
      required:
      - name
      - role
      properties:
        name:
          type: string
          description: |-
            The principal. It may hold several keys, all with one role and the same groups. No control or invisible
            characters, no space at either end, and no `policy:` at the start.
          maxLength: 200
          minLength: 1
        role:
          $ref: '#/components/schemas/Role'
        groups:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Group'
          description: |-
            The principal's groups, from which a policy can ask for approvals. None by default, except that someone who
            uses single sign-on keeps theirs.
          maxItems: 32
        workspace:
          type:
          - string
          - 'null'
          description: Only the root key may name another than its own. A workspace is made by its first key.
          pattern: ^[A-Za-z0-9._-]{1,64}$
        only:
          oneOf:
          - $ref: '#/components/schemas/BindingFilter'
            description: The key requests, sees and answers nothing else. Not for an admin.
          - type: 'null'
        ttl_seconds:
          type:
          - integer
          - 'null'
          format: int32
          description: No expiry by default.
          maximum: 315360000
          minimum: 1
        label:
          type:
          - string
          - 'null'
          description: What the key is for, such as `laptop`.
          maxLength: 200
          minLength: 1
        id:
          type:
          - string
          - 'null'
          format: uuid
          description: An id of your own. Repeating the request with it makes no second key.
      additionalProperties: false
      dependentSchemas:
        groups:
          properties:
            groups:
              items:
                maxLength: 200
                minLength: 1
                not:
                  pattern: ^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
          required:
          - groups
        label:
          properties:
            label:
              not:
                pattern: ^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
                type: string
          required:
          - label
        name:
          properties:
            name:
              not:
                pattern: ^policy:|^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
          required:
          - name
        role:
          if:
            properties:
              role:
                const: admin
            required:
            - role
          then:
            properties:
              only:
                type: 'null'
    NewOutcome:
      type: object
      required:
      - status
      properties:
        status:
          $ref: '#/components/schemas/OutcomeStatus'
        note:
          type:
          - string
          - 'null'
          maxLength: 10000
      additionalProperties: false
    NewPolicy:
      type: object
      description: A policy as it is written. Its expressions and its programs are checked by [`super::Policy::compile`].
      required:
      - rules
      properties:
        rules:
          type: array
          items:
            $ref: '#/components/schemas/Rule'
          description: The first that matches decides. If none does, one operator decides.
          maxItems: 500
        programs:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Program'
          description: Additions to askd's table of programs.
          maxItems: 200
      additionalProperties: false
    NewToken:
      type: object
      required:
      - user
      properties:
        user:
          type: string
          description: The end user's id, exactly as agents send it in `binding.user`.
          maxLength: 200
          minLength: 1
        ttl_seconds:
          type:
          - integer
          - 'null'
          format: int32
          description: 900 by default.
          maximum: 3600
          minimum: 1
      additionalProperties: false
    NewWebhook:
      type: object
      required:
      - url
      properties:
        url:
          type: string
          description: With no user, password or fragment. Its host must have a public address, or one in `ASKD_WEBHOOK_ALLOW`.
          maxLength: 2000
          pattern: ^[Hh][Tt][Tt][Pp][Ss]?://
        types:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/EventType'
          description: All by default, those of later versions too.
          maxItems: 64
          minItems: 1
        id:
          type:
          - string
          - 'null'
          format: uuid
          description: An id of your own. Repeating the request with it adds no second webhook.
      additionalProperties: false
    Nothing:
      type: object
      description: This route takes no fields.
      additionalProperties: false
      example: {}
    Outcome:
      type: object
      description: How the action went, as its agent reported.
      required:
      - status
      - note
      - at
      properties:
        status:
          $ref: '#/components/schemas/OutcomeStatus'
        note:
          type:
          - string
          - 'null'
        at:
          $ref: '#/components/schemas/Time'
    OutcomeStatus:
      type: string
      description: How a consumed action went.
      enum:
      - succeeded
      - failed
    Pattern:
      oneOf:
      - type: object
        description: The same action with the same binding.
        required:
        - kind
        properties:
          kind:
            type: string
            enum:
            - exact
        additionalProperties: false
      - type: object
        description: The same shell command, whatever its timeout, in the same folder of any worktree of the project.
        required:
        - kind
        properties:
          kind:
            type: string
            enum:
            - command
        additionalProperties: false
      - type: object
        description: Commands that start with one of these, and name no path outside the project.
        required:
        - prefixes
        - kind
        properties:
          prefixes:
            type: array
            items:
              type: string
              maxLength: 4096
              minLength: 1
            maxItems: 16
            minItems: 1
          kind:
            type: string
            enum:
            - prefixes
        additionalProperties: false
      - type: object
        description: Reading this file, or the files under this folder that are not hidden.
        required:
        - under
        - kind
        properties:
          under:
            type: string
            maxLength: 4096
            minLength: 1
          kind:
            type: string
            enum:
            - reads
        additionalProperties: false
      - type: object
        description: Editing this file, or the files under this folder that are not hidden.
        required:
        - under
        - kind
        properties:
          under:
            type: string
            maxLength: 4096
            minLength: 1
          kind:
            type: string
            enum:
            - edits
        additionalProperties: false
      - type: object
        description: The same tool with the same values of these arguments, and any other arguments.
        required:
        - fixed
        - kind
        properties:
          fixed:
            type: array
            items:
              type: string
              maxLength: 4096
              minLength: 1
            maxItems: 16
          kind:
            type: string
            enum:
            - arguments
        additionalProperties: false
      description: 'What a grant covers. All but `exact` and `command` are wide: they cover parts of a call that no rule matches.'
    PlanArguments:
      type: object
      description: The `action.arguments` of an ask of kind `plan`, and of an edit to it.
      required:
      - plan
      properties:
        plan:
          type: string
          description: The plan, in Markdown.
          minLength: 1
        modes:
          type:
          - array
          - 'null'
          items:
            type: string
            maxLength: 200
            minLength: 1
          description: The ways to carry the plan out. An edit may leave them out, but not change them.
          maxItems: 32
          uniqueItems: true
      additionalProperties: false
    Policy:
      type: object
      required:
      - version
      - digest
      - created_at
      - created_by
      - rules
      properties:
        version:
          type: integer
          format: int64
          description: Counts from 1. It is 0 if no policy was ever applied, and the other fields are then null or empty.
        digest:
          oneOf:
          - $ref: '#/components/schemas/Digest'
            description: 'Of the canonical JSON of `{"rules": […]}`, with `programs` if there are any. The `policy.applied` event has it too.'
          - type: 'null'
        created_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
        created_by:
          type:
          - string
          - 'null'
          example: root
        rules:
          type: array
          items:
            $ref: '#/components/schemas/Rule'
        programs:
          type: array
          items:
            $ref: '#/components/schemas/Program'
    PolicyApplied:
      allOf:
      - $ref: '#/components/schemas/Policy'
      - type: object
        required:
        - replayed
        properties:
          replayed:
            type: boolean
            description: These rules were in force already, and no version was made.
          empty_groups:
            type: array
            items:
              type: string
            description: The groups that the rules name, and in which nobody can answer now.
    PolicyFinding:
      type: object
      required:
      - finding
      - rule
      - error
      - ask
      properties:
        finding:
          type: string
          description: |-
            Why an ask deserves a look. The draft allows one that a person denied, that a person edited,
            that an operator revoked, or that the policy of the time denied. It denies one that was approved, or any
            other that no policy had denied. Or one of its rules fails.
          enum:
          - allows_denied
          - allows_edited
          - allows_revoked
          - allows_blocked
          - denies_approved
          - denies
          - fails
        rule:
          type:
          - string
          - 'null'
          description: The draft's rule that decides, or fails.
          example: reads
        error:
          type:
          - string
          - 'null'
          description: Why it fails.
        ask:
          $ref: '#/components/schemas/Ask'
    PolicySuggestions:
      type: object
      required:
      - approvals_read
      - items
      properties:
        approvals_read:
          type: integer
          description: The latest asks that people approved, from which the suggestions were made.
          minimum: 0
        items:
          type: array
          items:
            $ref: '#/components/schemas/Suggestion'
    PolicyTestCounts:
      type: object
      description: Counts for one page. Add up the pages.
      required:
      - tested
      - erased
      - allowed
      - denied
      - asked
      - failed
      - prompts
      - prompts_saved
      - prompts_added
      properties:
        tested:
          type: integer
          description: The sum of `allowed`, `denied` and `asked`.
          minimum: 0
        erased:
          type: integer
          description: The asks that were not tested, because retention has erased their arguments.
          minimum: 0
        allowed:
          type: integer
          minimum: 0
        denied:
          type: integer
          minimum: 0
        asked:
          type: integer
          minimum: 0
        failed:
          type: integer
          description: The asks on which a rule could not be evaluated.
          minimum: 0
        prompts:
          type: integer
          description: The tested asks that went to a person.
          minimum: 0
        prompts_saved:
          type: integer
          description: The asks among `prompts` that the draft allows or denies.
          minimum: 0
        prompts_added:
          type: integer
          description: The asks that a grant or a policy decided, and that the draft sends to a person.
          minimum: 0
    PolicyTestPage:
      type: object
      required:
      - counts
      - items
      - next_cursor
      properties:
        counts:
          $ref: '#/components/schemas/PolicyTestCounts'
        items:
          type: array
          items:
            $ref: '#/components/schemas/PolicyFinding'
          description: Those of the page's asks that deserve a look.
        next_cursor:
          type:
          - string
          - 'null'
          description: Null on the last page.
        empty_groups:
          type: array
          items:
            type: string
          description: The groups that the rules name, and in which nobody can answer now.
    Preferences:
      type: object
      required:
      - muted
      properties:
        muted:
          type: array
          items:
            $ref: '#/components/schemas/Channel'
          description: The channels to switch off. The others are switched on.
          maxItems: 2
      additionalProperties: false
    Principal:
      type: object
      description: An agent or a person.
      required:
      - name
      - role
      - groups
      - workspace
      - email
      - aliases
      - muted
      - suspended
      - keys
      - invited
      - account_id
      properties:
        name:
          type: string
          example: ana
        role:
          $ref: '#/components/schemas/Role'
        groups:
          type: array
          items:
            type: string
        workspace:
          type: string
          example: default
        email:
          type:
          - string
          - 'null'
          example: ana@example.com
        aliases:
          type: array
          items:
            type: string
        muted:
          type: array
          items:
            $ref: '#/components/schemas/Channel'
          description: The channels that the person has switched off.
        suspended:
          type: boolean
        keys:
          type: integer
          format: int64
          description: How many of its keys are valid.
          minimum: 0
        invited:
          type: boolean
          description: Whether an invitation for it is open.
        account_id:
          type:
          - string
          - 'null'
          format: uuid
          description: Its account of single sign-on.
    PrincipalChanged:
      type: object
      required:
      - name
      - suspended
      - replayed
      - revoked
      - grants_revoked
      properties:
        name:
          type: string
          example: builder
        suspended:
          type: boolean
        replayed:
          type: boolean
          description: It was so before, and nothing changed now.
        revoked:
          type: integer
          description: How many asks ended.
          minimum: 0
        grants_revoked:
          type: integer
          minimum: 0
    PrincipalPage:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Principal'
        next_cursor:
          type:
          - string
          - 'null'
          description: Null on the last page.
    PrincipalUpdate:
      type: object
      description: A field that is left out keeps its value.
      properties:
        role:
          oneOf:
          - $ref: '#/components/schemas/Role'
            description: An agent never becomes a person, or a person an agent.
          - type: 'null'
        groups:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Group'
          description: It replaces all of the principal's groups.
          maxItems: 32
        email:
          type:
          - string
          - 'null'
          description: Where the person is notified. Null or an empty string removes the address.
          example: ana@example.com
          maxLength: 200
        aliases:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Group'
          description: |-
            It replaces all of the person's names in other systems, such as a forge login. `exclude_requester` honours
            them. The alias `slack:U0123` lets that Slack member answer as this person.
          maxItems: 32
      additionalProperties: false
      example:
        groups:
        - finance
      dependentSchemas:
        aliases:
          properties:
            aliases:
              items:
                maxLength: 200
                minLength: 1
                not:
                  pattern: ^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
          required:
          - aliases
        groups:
          properties:
            groups:
              items:
                maxLength: 200
                minLength: 1
                not:
                  pattern: ^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
          required:
          - groups
    PrincipalUpdated:
      allOf:
      - $ref: '#/components/schemas/Principal'
      - type: object
        required:
        - replayed
        - revoked
        - grants_revoked
        properties:
          replayed:
            type: boolean
            description: It was so before, and nothing changed now.
          revoked:
            type: integer
            description: How many unconsumed approvals ended, because the person could no longer give them.
            minimum: 0
          grants_revoked:
            type: integer
            minimum: 0
    Problem:
      type: object
      description: An error, as RFC 9457 problem details.
      required:
      - type
      - title
      - status
      - code
      - detail
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
          format: int32
          minimum: 0
        code:
          $ref: '#/components/schemas/Code'
        detail:
          type: string
          description: What happened and what to do, for a person.
        pointer:
          type: string
          description: The field at fault (RFC 6901). A query or path parameter is named as if it were a field.
        ask:
          $ref: '#/components/schemas/Ask'
          description: 'On a 409 about an ask: that ask, as it is now.'
    Program:
      type: object
      description: What askd knows about one way of running a program.
      required:
      - commands
      - effect
      properties:
        commands:
          type: array
          items:
            type: string
            maxLength: 200
            minLength: 1
          description: Each is a program's name, followed by any subcommands.
          example:
          - bazel test
          maxItems: 50
          minItems: 1
        effect:
          type: string
          description: 'What a part is known to do: only read, edit files, run the project''s code, or something else.'
          enum:
          - read
          - edit
          - run
          - other
        flags:
          type:
          - string
          - 'null'
          description: The flags that are harmless, with spaces between them.
          example: -k --jobs=number
          maxLength: 4096
        operands:
          type:
          - string
          - 'null'
          description: |-
            The kinds of its operands, in order. Without this, the flags are added to any entry that askd has for the same
            command and effect.
          example: text*
          maxLength: 200
      additionalProperties: false
    Proposed:
      type: object
      required:
      - arguments
      - digest
      - by
      properties:
        arguments:
          $ref: '#/components/schemas/JsonObject'
        digest:
          $ref: '#/components/schemas/Digest'
          description: An approval must carry this.
        by:
          type: string
          example: ops
    Question:
      type: object
      description: One question. It must have at least one option, or set `allow_other`.
      required:
      - header
      - question
      properties:
        header:
          type: string
          description: A short name, by which an answer finds this question.
          maxLength: 1000
          minLength: 1
        question:
          type: string
          minLength: 1
        options:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/QuestionOption'
          description: The options to choose from. Each must have a different label.
          maxItems: 64
        multi_select:
          type:
          - boolean
          - 'null'
          description: Several options may be chosen. False by default.
        allow_other:
          type:
          - boolean
          - 'null'
          description: Free text may be given. False by default.
      additionalProperties: false
      allOf:
      - if:
          not:
            properties:
              options:
                minItems: 1
                type: array
            required:
            - options
        then:
          properties:
            allow_other:
              const: true
          required:
          - allow_other
    QuestionArguments:
      type: object
      description: The `action.arguments` of an ask of kind `question`.
      required:
      - questions
      properties:
        questions:
          type: array
          items:
            $ref: '#/components/schemas/Question'
          description: The questions. Each must have a different header.
          maxItems: 32
          minItems: 1
      additionalProperties: false
    QuestionOption:
      type: object
      required:
      - label
      properties:
        label:
          type: string
          maxLength: 1000
          minLength: 1
        description:
          type:
          - string
          - 'null'
      additionalProperties: false
    Receipted:
      type: object
      required:
      - ask
      - receipt
      properties:
        ask:
          $ref: '#/components/schemas/Ask'
        receipt:
          type: string
          description: |-
            A compact JWS (EdDSA; keys at `/.well-known/jwks.json`) with the claims `jti` (the ask's id), `iss`,
            `workspace`, `kind`, `digest`, `via`, `sub` (the agent), `approved_by`, `iat` and `exp`.
    RecordedSelection:
      type: object
      description: The recorded answer to one question.
      required:
      - header
      - selected
      properties:
        header:
          type: string
        selected:
          type: array
          items:
            type: string
          description: Empty if the note is the whole answer.
        note:
          type: string
    Requested:
      allOf:
      - $ref: '#/components/schemas/Ask'
      - type: object
        properties:
          receipt:
            type: string
            description: Present only if this request's `consume` has consumed the ask. Only then may the action run.
      description: The reply to a request.
    Resolution:
      type: string
      description: The states that a pending ask can go to.
      enum:
      - approved
      - denied
      - expired
    Resolved:
      type: object
      description: 'The data of a stream''s `resolved` frame: the state that an ask went to when it stopped being pending.'
      required:
      - id
      - state
      - cause
      - answer
      properties:
        id:
          type: string
          format: uuid
        state:
          $ref: '#/components/schemas/Resolution'
        cause:
          oneOf:
          - $ref: '#/components/schemas/Cause'
          - type: 'null'
        answer:
          oneOf:
          - $ref: '#/components/schemas/Answer'
          - type: 'null'
    RevokeAll:
      type: object
      description: At least one of the two.
      properties:
        agent:
          type:
          - string
          - 'null'
          maxLength: 200
          minLength: 1
        binding:
          oneOf:
          - $ref: '#/components/schemas/Binding'
            description: Matches a binding that has each of these entries. Without `agent` it needs at least one.
          - type: 'null'
      additionalProperties: false
      allOf:
      - if:
          not:
            properties:
              agent:
                type: string
            required:
            - agent
        then:
          properties:
            binding:
              $ref: '#/components/schemas/BindingFilter'
          required:
          - binding
    RevokeSecret:
      type: object
      required:
      - secret
      properties:
        secret:
          type: string
          description: The secret of the key.
          maxLength: 4096
          minLength: 1
      additionalProperties: false
    Role:
      type: string
      description: What a principal may do. No role can both request and answer.
      enum:
      - agent
      - operator
      - auditor
      - admin
      - portal
    Route:
      type: object
      required:
      - policy_version
      - rule
      - then
      - approvals
      - groups
      - exclude_requester
      - error
      properties:
        policy_version:
          type: integer
          format: int64
          example: 3
        rule:
          type:
          - string
          - 'null'
          description: The rule that matched or failed. Null if none did.
          example: large-refunds
        then:
          type: string
          description: What a rule does with an ask that it matches.
          enum:
          - allow
          - deny
          - ask
        approvals:
          type: integer
          format: int32
          description: How many distinct principals must approve. 0 for `allow` and `deny`, and if the end user alone decides.
          example: 2
          minimum: 0
        user:
          type: boolean
          description: Whether the end user that `binding.user` names must approve. It is left out if false.
        groups:
          type: array
          items:
            type: string
          description: Whoever answers must be in one of these. Any operator may, if it is empty. An escalation adds its groups.
        exclude_requester:
          type: boolean
          description: Whether the principal that `binding.user` names is barred from answering.
        error:
          type:
          - string
          - 'null'
          description: Why `rule` could not be evaluated.
        over_limit:
          type: boolean
          description: Whether `rule` would have allowed it, but for its limit. It is left out if false.
    Rule:
      type: object
      required:
      - name
      - when
      - then
      properties:
        name:
          type: string
          description: |-
            The rule's name, which asks and events record. It must be unique, with no control or invisible characters and no
            space at either end.
          example: reads
          maxLength: 200
          minLength: 1
        when:
          type: string
          description: |-
            The rule's condition, as a CEL expression over `action`, `binding`, `kind`, `agent`, `part`, `project` and
            `now`.
          example: action.effect == 'read'
          maxLength: 4096
          minLength: 1
        then:
          type: string
          description: What a rule does with an ask that it matches.
          enum:
          - allow
          - deny
          - ask
        user:
          type:
          - boolean
          - 'null'
          description: |-
            For `ask`: the end user named by `binding.user` must approve, and an ask without one is denied. Staff must
            approve too only if `approvals` or `groups` is given.
        approvals:
          type:
          - integer
          - 'null'
          format: int32
          description: 'For `ask`: how many principals must approve. 1 by default.'
          maximum: 16
          minimum: 1
        groups:
          type:
          - array
          - 'null'
          items:
            type: string
          description: 'For `ask`: each approver must be in one of these. Any operator by default.'
          maxItems: 32
        exclude_requester:
          type:
          - boolean
          - 'null'
          description: 'For `ask`: bars the principal named by `binding.user`, and denies an ask without one.'
        limit:
          oneOf:
          - $ref: '#/components/schemas/Limit'
          - type: 'null'
        slack_channel:
          type:
          - string
          - 'null'
          description: 'For `ask`: the id of the Slack channel to post in, in place of the default one.'
          pattern: ^[CG][A-Z0-9]{1,63}$
        remind_after:
          type:
          - string
          - 'null'
          description: 'For `ask`: how long after the request people are notified once more, such as `10m`.'
        escalate:
          oneOf:
          - $ref: '#/components/schemas/Escalate'
          - type: 'null'
      additionalProperties: false
      dependentSchemas:
        groups:
          properties:
            groups:
              items:
                maxLength: 200
                minLength: 1
                not:
                  pattern: ^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
          required:
          - groups
        name:
          properties:
            name:
              not:
                pattern: ^policy:|^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]
          required:
          - name
        then:
          allOf:
          - if:
              properties:
                then:
                  const: allow
              required:
              - then
            then:
              properties:
                approvals:
                  type: 'null'
                escalate:
                  type: 'null'
                exclude_requester:
                  type: 'null'
                groups:
                  type: 'null'
                remind_after:
                  type: 'null'
                slack_channel:
                  type: 'null'
                user:
                  type: 'null'
          - if:
              properties:
                then:
                  const: deny
              required:
              - then
            then:
              properties:
                approvals:
                  type: 'null'
                escalate:
                  type: 'null'
                exclude_requester:
                  type: 'null'
                groups:
                  type: 'null'
                limit:
                  type: 'null'
                remind_after:
                  type: 'null'
                slack_channel:
                  type: 'null'
                user:
                  type: 'null'
          - if:
              properties:
                then:
                  const: ask
              required:
              - then
            then:
              properties:
                limit:
                  type: 'null'
    Scope:
      type: string
      description: '`session` covers any `binding.call`; `always` covers any `binding.session` as well.'
      enum:
      - session
      - always
    Selection:
      type: object
      description: The answer to one question.
      required:
      - header
      properties:
        header:
          type: string
          description: The header of the question that this answers.
          maxLength: 1000
          minLength: 1
        selected:
          type:
          - array
          - 'null'
          items:
            type: string
          description: Labels of the chosen options. With `allow_other`, one entry may be free text instead.
          maxItems: 65
        note:
          type:
          - string
          - 'null'
          description: A remark. With `allow_other` it may be the whole answer.
          maxLength: 10000
      additionalProperties: false
      dependentSchemas:
        selected:
          properties:
            selected:
              items:
                maxLength: 10000
                minLength: 1
          required:
          - selected
    State:
      type: string
      description: '`pending` and `approved` are live; the others are final.'
      enum:
      - pending
      - approved
      - denied
      - consumed
      - expired
    Suggestion:
      type: object
      required:
      - rule
      - prompts_saved
      properties:
        rule:
          $ref: '#/components/schemas/Rule'
        prompts_saved:
          type: integer
          description: The approved prompts that it would have saved. A compound command may have needed other suggestions too.
          minimum: 0
    Ticket:
      type: object
      required:
      - ticket
      - expires_at
      properties:
        ticket:
          type: string
          description: For `GET /v1/stream?ticket=`, on any replica.
        expires_at:
          $ref: '#/components/schemas/Time'
    Time:
      type: string
      format: date-time
      description: RFC 3339, in UTC, by the database's clock.
      examples:
      - 2026-03-01T09:30:00.000000Z
    Token:
      type: object
      required:
      - token
      - expires_at
      properties:
        token:
          type: string
          description: A secret, which the end user's browser sends as its key.
        expires_at:
          $ref: '#/components/schemas/Time'
    Via:
      type: string
      description: 'What decided: a member of staff, a grant that one gave earlier, a policy, or the end user.'
      enum:
      - operator
      - grant
      - policy
      - user
    VoidCause:
      type: string
      description: |-
        Why a vote no longer counts: the action was edited, a later vote chose another mode or other answers, or the
        voter lost access or could no longer cast the vote.
      enum:
      - edited
      - other_choice
      - access_lost
    VoidVote:
      allOf:
      - $ref: '#/components/schemas/Vote'
      - type: object
        required:
        - cause
        properties:
          cause:
            $ref: '#/components/schemas/VoidCause'
      description: A vote that no longer counts.
    Vote:
      type: object
      description: One person's approval.
      required:
      - by
      - at
      - digest
      - reason
      - on_behalf_of
      properties:
        by:
          type: string
          description: A principal's name, or `end user`.
          example: ops
        at:
          $ref: '#/components/schemas/Time'
        digest:
          $ref: '#/components/schemas/Digest'
        reason:
          type:
          - string
          - 'null'
        on_behalf_of:
          type:
          - string
          - 'null'
          description: 'Whom the operator said that they answered for: recorded, never trusted.'
        answers:
          type: array
          items:
            $ref: '#/components/schemas/RecordedSelection'
          description: 'On the first of several votes on a question: what the others must answer too.'
        mode:
          type: string
          description: 'On the first of several votes on a plan: what the others must choose too.'
    Webhook:
      type: object
      required:
      - id
      - url
      - types
      - created_by
      - created_at
      - position
      - backlog
      - failures
      - last_error
      - last_error_at
      - next_attempt_at
      - disabled_at
      - old_secrets_expire_at
      properties:
        id:
          type: string
          format: uuid
        url:
          type: string
        types:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/EventType'
          description: Null for all.
        created_by:
          type: string
        created_at:
          $ref: '#/components/schemas/Time'
        position:
          type: integer
          format: int64
          description: A `seq`. Every event up to it has been delivered, or was not wanted. It can be a second behind.
        backlog:
          type: integer
          format: int64
          description: The events after `position`, of any type.
        failures:
          type: integer
          format: int32
          description: Failed attempts in a row. 0 while deliveries work.
          minimum: 0
        last_error:
          type:
          - string
          - 'null'
          description: It stays after deliveries work again.
        last_error_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
        next_attempt_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
            description: Null unless it is failing and will be tried again.
          - type: 'null'
        disabled_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
            description: When its endpoint answered 410. Nothing is sent until a replay. Null unless it is disabled.
          - type: 'null'
        old_secrets_expire_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
            description: Until when the secrets that a rotation replaced also sign. Null if none does.
          - type: 'null'
    WebhookChanged:
      type: object
      required:
      - webhook
      properties:
        webhook:
          $ref: '#/components/schemas/Webhook'
    WebhookCreated:
      allOf:
      - $ref: '#/components/schemas/Webhook'
      - type: object
        properties:
          secret:
            type: string
            description: |-
              `whsec_` and the signing key in base64. Shown only when it is made, and left out of the reply to a repeated
              request.
    WebhookPage:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Webhook'
        next_cursor:
          type:
          - string
          - 'null'
          description: Null on the last page.
    WebhookReplay:
      type: object
      required:
      - after
      properties:
        after:
          type: integer
          format: int64
          description: The last `seq` not to send. 0 is the whole log, and the webhook's `position` only ends its backoff.
          maximum: 9007199254740991
          minimum: 0
      additionalProperties: false
    Workspace:
      type: object
      required:
      - name
      - principals
      - pending
      properties:
        name:
          type: string
          example: default
        principals:
          type: integer
          format: int64
          minimum: 0
        pending:
          type: integer
          format: int64
          description: How many of its asks are pending.
    WorkspacePage:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Workspace'
        next_cursor:
          type:
          - string
          - 'null'
          description: Null on the last page.
  responses:
    Error400:
      description: 'The body or a parameter is malformed or over a limit: `invalid_json`, `unknown_field`, `invalid_field`.'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          examples:
            invalid_field:
              $ref: '#/components/examples/invalid_field'
            invalid_json:
              $ref: '#/components/examples/invalid_json'
            unknown_field:
              $ref: '#/components/examples/unknown_field'
    Error401:
      description: '`unauthenticated`: no valid key.'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          examples:
            unauthenticated:
              $ref: '#/components/examples/unauthenticated'
    Error403:
      description: '`forbidden`: the key''s role or `only` filter does not allow it. `suspended`: its principal is suspended.'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          examples:
            forbidden:
              $ref: '#/components/examples/forbidden'
            suspended:
              $ref: '#/components/examples/suspended'
    Error404:
      description: '`not_found`, also for what exists but is not this key''s to see.'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          examples:
            not_found:
              $ref: '#/components/examples/not_found'
    Error408:
      description: '`timeout`: the body did not arrive in time.'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          examples:
            timeout:
              $ref: '#/components/examples/timeout'
    Error413:
      description: '`too_large`: the body is over the limit.'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          examples:
            too_large:
              $ref: '#/components/examples/too_large'
    Error429:
      description: '`too_many`: too many pending asks, queued changes or large bodies. Try again after `Retry-After`.'
      headers:
        Retry-After:
          schema:
            type: integer
          description: Seconds.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          examples:
            too_many:
              $ref: '#/components/examples/too_many'
    Error500:
      description: '`internal`: a fault in askd.'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          examples:
            internal:
              $ref: '#/components/examples/internal'
    Error503:
      description: '`unavailable`: the outcome is unknown. Retry after `Retry-After`, with the same `id` or `attempt`.'
      headers:
        Retry-After:
          schema:
            type: integer
          description: Seconds.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          examples:
            unavailable:
              $ref: '#/components/examples/unavailable'
  examples:
    action_edited:
      value:
        ask:
          action:
            arguments:
              command: rm -rf build
            effect: execute
            name: shell
          answer:
            arguments:
              command: rm -rf build/cache
            at: 2026-03-01T09:30:40.000000Z
            by: ops
            decision: approve
            digest: sha256:066465dbdf720106d7e7277d59222a2de86769c390a61daaecf3840ab6f71068
            on_behalf_of: null
            reason: null
            via: operator
          binding:
            call: call_4
            session: s-81
            user: u-7
          cause: null
          consumed_at: null
          created_at: 2026-03-01T09:30:00.000000Z
          detail: null
          digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
          editable: true
          erased_at: null
          expires_at: 2026-03-01T10:00:00.000000Z
          id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          kind: approval
          metadata: {}
          outcome: null
          proposed: null
          requested_by: builder
          route: null
          state: approved
          title: Delete the build folder
          ttl_seconds: 1800
          url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          use_within_seconds: null
          votes:
          - at: 2026-03-01T09:30:40.000000Z
            by: ops
            digest: sha256:066465dbdf720106d7e7277d59222a2de86769c390a61daaecf3840ab6f71068
            on_behalf_of: null
            reason: null
        code: action_edited
        detail: The approval is for edited arguments. Consume and run `ask.answer.arguments`.
        status: 409
        title: Conflict
        type: about:blank
    already_consumed:
      value:
        ask:
          action:
            arguments:
              command: rm -rf build
            effect: execute
            name: shell
          answer:
            at: 2026-03-01T09:30:40.000000Z
            by: ops
            decision: approve
            on_behalf_of: null
            reason: null
            via: operator
          binding:
            call: call_4
            session: s-81
            user: u-7
          cause: null
          consumed_at: 2026-03-01T09:30:41.000000Z
          created_at: 2026-03-01T09:30:00.000000Z
          detail: null
          digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
          editable: false
          erased_at: null
          expires_at: 2026-03-01T10:00:00.000000Z
          id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          kind: approval
          metadata: {}
          outcome: null
          proposed: null
          requested_by: builder
          route: null
          state: consumed
          title: Delete the build folder
          ttl_seconds: 1800
          url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          use_within_seconds: null
          votes:
          - at: 2026-03-01T09:30:40.000000Z
            by: ops
            digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
            on_behalf_of: null
            reason: null
        code: already_consumed
        detail: This approval has been used. Do not run the action again; make a new ask.
        status: 409
        title: Conflict
        type: about:blank
    already_decided:
      value:
        ask:
          action:
            arguments:
              command: rm -rf build
            effect: execute
            name: shell
          answer:
            at: 2026-03-01T09:30:40.000000Z
            by: ops
            decision: approve
            on_behalf_of: null
            reason: null
            via: operator
          binding:
            call: call_4
            session: s-81
            user: u-7
          cause: null
          consumed_at: null
          created_at: 2026-03-01T09:30:00.000000Z
          detail: null
          digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
          editable: false
          erased_at: null
          expires_at: 2026-03-01T10:00:00.000000Z
          id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          kind: approval
          metadata: {}
          outcome: null
          proposed: null
          requested_by: builder
          route: null
          state: approved
          title: Delete the build folder
          ttl_seconds: 1800
          url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          use_within_seconds: null
          votes:
          - at: 2026-03-01T09:30:40.000000Z
            by: ops
            digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
            on_behalf_of: null
            reason: null
        code: already_decided
        detail: This ask already has another answer. See `ask.answer`.
        status: 409
        title: Conflict
        type: about:blank
    conflict:
      value:
        code: conflict
        detail: That does not fit what is recorded.
        status: 409
        title: Conflict
        type: about:blank
    denied:
      value:
        ask:
          action:
            arguments:
              command: rm -rf build
            effect: execute
            name: shell
          answer:
            at: 2026-03-01T09:30:40.000000Z
            by: ops
            decision: deny
            on_behalf_of: null
            reason: Clean only the cache.
            via: operator
          binding:
            call: call_4
            session: s-81
            user: u-7
          cause: null
          consumed_at: null
          created_at: 2026-03-01T09:30:00.000000Z
          detail: null
          digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
          editable: false
          erased_at: null
          expires_at: 2026-03-01T10:00:00.000000Z
          id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          kind: approval
          metadata: {}
          outcome: null
          proposed: null
          requested_by: builder
          route: null
          state: denied
          title: Delete the build folder
          ttl_seconds: 1800
          url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          use_within_seconds: null
          votes: []
        code: denied
        detail: This ask was denied. Do not run the action; `ask.answer` says why.
        status: 409
        title: Conflict
        type: about:blank
    denied_by_policy:
      value:
        ask:
          action:
            arguments:
              command: rm -rf build
            effect: execute
            name: shell
          answer: null
          binding:
            call: call_4
            session: s-81
            user: u-7
          cause: null
          consumed_at: null
          created_at: 2026-03-01T09:30:00.000000Z
          detail: null
          digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
          editable: false
          erased_at: null
          expires_at: 2026-03-01T10:00:00.000000Z
          id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          kind: approval
          metadata: {}
          outcome: null
          proposed: null
          requested_by: builder
          route: null
          state: pending
          title: Delete the build folder
          ttl_seconds: 1800
          url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          use_within_seconds: null
          votes: []
        code: denied_by_policy
        detail: The edit was not accepted, and the ask is as it was. The policy's rule "no-root" denies this action.
        status: 409
        title: Conflict
        type: about:blank
    digest_mismatch:
      value:
        ask:
          action:
            arguments:
              command: rm -rf build
            effect: execute
            name: shell
          answer:
            at: 2026-03-01T09:30:40.000000Z
            by: ops
            decision: approve
            on_behalf_of: null
            reason: null
            via: operator
          binding:
            call: call_4
            session: s-81
            user: u-7
          cause: null
          consumed_at: null
          created_at: 2026-03-01T09:30:00.000000Z
          detail: null
          digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
          editable: false
          erased_at: null
          expires_at: 2026-03-01T10:00:00.000000Z
          id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          kind: approval
          metadata: {}
          outcome: null
          proposed: null
          requested_by: builder
          route: null
          state: approved
          title: Delete the build folder
          ttl_seconds: 1800
          url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          use_within_seconds: null
          votes:
          - at: 2026-03-01T09:30:40.000000Z
            by: ops
            digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
            on_behalf_of: null
            reason: null
        code: digest_mismatch
        detail: That is not the action and binding of this ask. Compare it with `ask`. After an edit, an approval must carry the digest in `ask.proposed`.
        status: 409
        title: Conflict
        type: about:blank
    expired:
      value:
        ask:
          action:
            arguments:
              command: rm -rf build
            effect: execute
            name: shell
          answer: null
          binding:
            call: call_4
            session: s-81
            user: u-7
          cause: cancelled
          consumed_at: null
          created_at: 2026-03-01T09:30:00.000000Z
          detail: null
          digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
          editable: false
          erased_at: null
          expires_at: 2026-03-01T10:00:00.000000Z
          id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          kind: approval
          metadata: {}
          outcome: null
          proposed: null
          requested_by: builder
          route: null
          state: expired
          title: Delete the build folder
          ttl_seconds: 1800
          url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          use_within_seconds: null
          votes: []
        code: expired
        detail: This ask has expired, for the reason in `ask.cause`. Ask again if need be.
        status: 409
        title: Conflict
        type: about:blank
    forbidden:
      value:
        code: forbidden
        detail: 'This key''s role may not do that. Use a key of: operator, admin.'
        status: 403
        title: Forbidden
        type: about:blank
    id_conflict:
      value:
        ask:
          action:
            arguments:
              command: rm -rf build
            effect: execute
            name: shell
          answer: null
          binding:
            call: call_4
            session: s-81
            user: u-7
          cause: null
          consumed_at: null
          created_at: 2026-03-01T09:30:00.000000Z
          detail: null
          digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
          editable: false
          erased_at: null
          expires_at: 2026-03-01T10:00:00.000000Z
          id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          kind: approval
          metadata: {}
          outcome: null
          proposed: null
          requested_by: builder
          route: null
          state: pending
          title: Delete the build folder
          ttl_seconds: 1800
          url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          use_within_seconds: null
          votes: []
        code: id_conflict
        detail: This id belongs to a different request. Use a new id.
        status: 409
        title: Conflict
        type: about:blank
    internal:
      value:
        code: internal
        detail: askd failed. Its log has the cause.
        status: 500
        title: Internal Server Error
        type: about:blank
    invalid_field:
      value:
        code: invalid_field
        detail: '"action/name" is required.'
        pointer: /action/name
        status: 400
        title: Bad Request
        type: about:blank
    invalid_json:
      value:
        code: invalid_json
        detail: 'The body is not JSON that askd accepts: duplicate key "qty" in the object at line 1, column 1.'
        pointer: /qty
        status: 400
        title: Bad Request
        type: about:blank
    method_not_allowed:
      value:
        code: method_not_allowed
        detail: This route does not take that method.
        status: 405
        title: Method Not Allowed
        type: about:blank
    not_found:
      value:
        code: not_found
        detail: Nothing with this id is visible to this key. Check the id and the key.
        status: 404
        title: Not Found
        type: about:blank
    still_pending:
      value:
        ask:
          action:
            arguments:
              command: rm -rf build
            effect: execute
            name: shell
          answer: null
          binding:
            call: call_4
            session: s-81
            user: u-7
          cause: null
          consumed_at: null
          created_at: 2026-03-01T09:30:00.000000Z
          detail: null
          digest: sha256:8d7d91e06e45e1edc009544d1eb1e6b2aceb3674e774d5842cd284c58c744c0e
          editable: false
          erased_at: null
          expires_at: 2026-03-01T10:00:00.000000Z
          id: 0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          kind: approval
          metadata: {}
          outcome: null
          proposed: null
          requested_by: builder
          route: null
          state: pending
          title: Delete the build folder
          ttl_seconds: 1800
          url: https://askd.example.com/asks/0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11
          use_within_seconds: null
          votes: []
        code: still_pending
        detail: Nobody has answered yet. Do not run the action; wait for an answer.
        status: 409
        title: Conflict
        type: about:blank
    suspended:
      value:
        code: suspended
        detail: This principal has been suspended. Do not try again until it is resumed.
        status: 403
        title: Forbidden
        type: about:blank
    timeout:
      value:
        code: timeout
        detail: The body took longer than the limit of 30 s.
        status: 408
        title: Request Timeout
        type: about:blank
    too_large:
      value:
        code: too_large
        detail: The body is over the limit of 4194304 bytes.
        status: 413
        title: Payload Too Large
        type: about:blank
    too_many:
      value:
        code: too_many
        detail: This agent has reached the limit of 10000 pending asks (ASKD_MAX_PENDING). Cancel some, or wait for answers.
        status: 429
        title: Too Many Requests
        type: about:blank
    unauthenticated:
      value:
        code: unauthenticated
        detail: This key is unknown, expired or revoked. Ask an admin for a new one.
        status: 401
        title: Unauthorized
        type: about:blank
    unavailable:
      value:
        code: unavailable
        detail: The database is unavailable, and the outcome is unknown. Retry with the same `id` or `attempt`.
        status: 503
        title: Service Unavailable
        type: about:blank
    unknown_field:
      value:
        code: unknown_field
        detail: '"action/args" is not known here; the choices are name, arguments, effect.'
        pointer: /action/args
        status: 400
        title: Bad Request
        type: about:blank
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: The secret of a key.
    ticket:
      type: apiKey
      in: query
      name: ticket
      description: From `POST /v1/stream/tickets`. Only for the stream.
security:
- key: []
tags:
- name: asks
  description: Request, read, answer, consume and withdraw
- name: stream
  description: The pending asks, live
- name: grants
  description: Standing approvals
- name: policy
  description: The rules that allow, deny or ask
- name: keys
  description: Principals, their keys and their devices
- name: webhooks
  description: Events, posted to your own services
- name: log
  description: The hash-chained record of every change
- name: service
  description: Health, metrics and public keys
