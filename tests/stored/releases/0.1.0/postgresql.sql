SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA sayso;
CREATE FUNCTION sayso.refuse_delete() RETURNS trigger
    LANGUAGE plpgsql
    AS $$BEGIN IF NOT EXISTS (SELECT 1 FROM sayso.audit_pruning WHERE OLD.at < horizon) THEN RAISE 'the audit is append-only'; END IF; RETURN OLD; END$$;
CREATE FUNCTION sayso.refuse_update() RETURNS trigger
    LANGUAGE plpgsql
    AS $$BEGIN RAISE 'the audit is append-only'; END$$;
CREATE TABLE public.customer (
    id integer NOT NULL,
    email text NOT NULL,
    tax_id text
);
CREATE TABLE public.ledger (
    note text NOT NULL
);
CREATE TABLE sayso.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE sayso.audit (
    id bigint NOT NULL,
    tenant text NOT NULL COLLATE pg_catalog."C",
    run_id text COLLATE pg_catalog."C",
    at double precision NOT NULL,
    kind text NOT NULL,
    actor text NOT NULL,
    detail text NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE sayso.audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sayso.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sayso.audit_pruning (
    horizon double precision NOT NULL
);
CREATE TABLE sayso.exchanges (
    tenant text NOT NULL COLLATE pg_catalog."C",
    requester text NOT NULL,
    conversation text NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    exchange text NOT NULL
);
CREATE TABLE sayso.facts (
    tenant text NOT NULL,
    requester text NOT NULL,
    conversation text NOT NULL,
    facts text NOT NULL,
    updated_at double precision NOT NULL
);
CREATE TABLE sayso.halts (
    tenant text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    halted_at double precision NOT NULL,
    restored_at double precision
);
CREATE TABLE sayso.idempotency (
    id text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL,
    holder text NOT NULL,
    claimed_at double precision NOT NULL,
    status integer,
    answer text,
    CONSTRAINT sayso_idempotency_whole_answer CHECK (((status IS NULL) = (answer IS NULL)))
);
CREATE TABLE sayso.notices (
    channel text NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    generation integer NOT NULL,
    kind text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    due_at double precision,
    expires_at double precision NOT NULL,
    CONSTRAINT notices_kind_check CHECK ((kind = ANY (ARRAY['opened'::text, 'expiring'::text])))
);
CREATE TABLE sayso.plans (
    id text NOT NULL,
    tenant text NOT NULL COLLATE pg_catalog."C",
    agents text NOT NULL,
    created_at double precision NOT NULL,
    expires_at double precision NOT NULL,
    request text NOT NULL,
    work text NOT NULL
);
CREATE TABLE sayso.reputation (
    tenant text NOT NULL,
    agent text NOT NULL,
    action text NOT NULL,
    day integer NOT NULL,
    good integer NOT NULL,
    bad integer NOT NULL
);
CREATE TABLE sayso.runs (
    id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    requester text NOT NULL,
    agents text NOT NULL,
    key text COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    stage text NOT NULL,
    version integer NOT NULL,
    generation integer DEFAULT 0 NOT NULL,
    lapses integer DEFAULT 0 NOT NULL,
    resends integer DEFAULT 0 NOT NULL,
    waits_in text COLLATE pg_catalog."C",
    due_at double precision,
    message_id text,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL,
    parked_at double precision,
    request text,
    work text,
    review text,
    outcome text,
    events text,
    CONSTRAINT sayso_runs_legal_state CHECK (
CASE state
    WHEN 'queued'::text THEN ((stage = ANY (ARRAY['propose'::text, 'resolve'::text])) AND (waits_in <> 'retention'::text))
    WHEN 'parked'::text THEN ((stage = 'review'::text) AND (waits_in = 'review'::text) AND (review IS NOT NULL))
    WHEN 'approved'::text THEN ((stage = 'execute'::text) AND (waits_in <> 'retention'::text))
    WHEN 'executed'::text THEN (stage = ANY (ARRAY['execute'::text, 'deliver'::text]))
    ELSE ((state = ANY (ARRAY['answered'::text, 'cancelled'::text, 'failed'::text])) AND (waits_in = 'retention'::text))
END),
    CONSTRAINT sayso_runs_never_forgotten CHECK ((((due_at + (length(waits_in))::double precision) IS NOT NULL) OR (state <> ALL (ARRAY['queued'::text, 'parked'::text, 'approved'::text]))))
)
WITH (toast_tuple_target='8160');
CREATE TABLE sayso.secrets (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE sayso.sessions (
    id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    token_id text NOT NULL,
    expires_at double precision NOT NULL,
    CONSTRAINT sessions_kind_check CHECK ((kind = ANY (ARRAY['cookie'::text, 'link'::text])))
);
CREATE TABLE sayso.spending (
    tenant text NOT NULL,
    agent text NOT NULL,
    length double precision NOT NULL,
    ends_at double precision NOT NULL,
    runs bigint DEFAULT 0 NOT NULL,
    tokens bigint DEFAULT 0 NOT NULL,
    cost double precision DEFAULT 0 NOT NULL,
    changed bigint DEFAULT 0 NOT NULL,
    calls integer DEFAULT 0 NOT NULL,
    called_at double precision DEFAULT 0 NOT NULL,
    peak_tokens bigint,
    peak_cost double precision
);
CREATE TABLE sayso.tokens (
    id text NOT NULL,
    tenant text NOT NULL,
    name text NOT NULL,
    principal text NOT NULL,
    public_key text NOT NULL,
    parent_id text,
    created_at double precision NOT NULL,
    expires_at double precision,
    revoked_at double precision
);
INSERT INTO public.customer VALUES (2, 'two@shop.example', 'T2');
INSERT INTO public.customer VALUES (3, 'three@shop.example', 'T3');
INSERT INTO public.customer VALUES (1, 'executed@shop.example', 'T1');
INSERT INTO public.ledger VALUES ('uncertain effect');
INSERT INTO public.ledger VALUES ('pending effect');
INSERT INTO sayso.alembic_version VALUES ('0004');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (1, 'default', '1a2d619942de8ad3a540563c0', 1798888330.286289, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"answered","actions":[],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (2, 'default', '1a2d619942de8ad3a540563c0', 1798888330.29135, 'answered', 'sayso', '{"records":0}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (3, 'default', '1a2d6199434fbef01b9d266ae', 1798888330.293167, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"failed","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (4, 'default', '1a2d6199434fbef01b9d266ae', 1798888330.296153, 'failed', 'sayso', '{"error":{"code":"denied","stage":"resolve","message":"Policy denied note: Never."}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (5, 'default', '1a2d6199439654b46003727d0', 1798888330.297197, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"cancelled","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (6, 'default', '1a2d6199439654b46003727d0', 1798888330.300202, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d6199439654b46003727d0","generation":1,"tenant":"default","requester":"ana","intent":"cancelled","expires_at":"2126-12-09T11:12:10.299423Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]},"summary":"note(words=''cancelled'', mail=[])","ruling":"confirm"}],"seal":"1e0f2aa8c278f39bf6ac1f9f9d68926a","digest":"6c879d0a9a1d7382371983fd4e6a39aa9dc04ceb0f42dcd4177ae8b93681d9e9"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (7, 'default', '1a2d6199439654b46003727d0', 1798888330.302029, 'decided', 'ana', '{"through":"ana","verdict":"reject","digest":"6c879d0a9a1d7382371983fd4e6a39aa9dc04ceb0f42dcd4177ae8b93681d9e9","reason":"No.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (8, 'default', '1a2d6199439654b46003727d0', 1798888330.302029, 'cancelled', 'ana', '{"error":{"code":"rejected","stage":"review","message":"ana rejected it: No."}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (9, 'default', '1a2d619943f65d47ff41d1481', 1798888330.303226, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"executed","actions":["update_customer"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (10, 'default', '1a2d619943f65d47ff41d1481', 1798888330.308654, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d619943f65d47ff41d1481","generation":1,"tenant":"default","requester":"ana","intent":"executed","expires_at":"2126-12-09T11:12:10.308160Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}},"summary":"Update customer where id is 1: set email to \"executed@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}],"seal":"ce4ea55d80bc1299b3c61786f618ca2b","digest":"93cb872ccec587d9124d416264e3b96fd7684caf9152420a2e4a1a971f671d51"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (11, 'default', '1a2d619943f65d47ff41d1481', 1798888330.311118, 'decided', 'ana', '{"through":"ana","verdict":"approve","digest":"93cb872ccec587d9124d416264e3b96fd7684caf9152420a2e4a1a971f671d51","reason":"Approved.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (12, 'default', '1a2d619943f65d47ff41d1481', 1798888330.315949, 'executed', 'sayso', '{"receipt":{"committed_at":"2027-01-02T11:12:10.314790Z","digest":"93cb872ccec587d9124d416264e3b96fd7684caf9152420a2e4a1a971f671d51","approvers":["ana"],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}]}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (13, 'default', '1a2d619944e9eea1e80fa6b25', 1798888330.31907, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"parked","actions":["update_customer"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (14, 'default', '1a2d619944e9eea1e80fa6b25', 1798888330.322992, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d619944e9eea1e80fa6b25","generation":1,"tenant":"default","requester":"ana","intent":"parked","expires_at":"2126-12-09T11:12:10.322413Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}},"summary":"Update customer where id is 2: set email to \"parked@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"seal":"d82352dea50d05e9b05a8efdd70b1986","digest":"0e713083622ff1fc9b916c8b4f1fdc3314594fb2dc0d91a7d8bc03d6525b17d5"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (15, 'default', '1a2d619945437368143f3e0d0', 1798888330.32421, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"half approved","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (16, 'default', '1a2d619945437368143f3e0d0', 1798888330.326273, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d619945437368143f3e0d0","generation":1,"tenant":"default","requester":"ana","intent":"half approved","expires_at":"2126-12-09T11:12:10.325830Z","quorum":2,"requirements":[{"quorum":2,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]},"summary":"note(words=''half approved'', mail=[])","ruling":"confirm"}],"seal":"6ddf5fd124cba28778f1f8ac614f4fd8","digest":"e122f8b9e5c7ed64d0d77fbe32b87243bfe2f792187772d452cd74a2805cc8c3"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (17, 'default', '1a2d619945437368143f3e0d0', 1798888330.327546, 'decided', 'ana', '{"through":"ana","verdict":"approve","digest":"e122f8b9e5c7ed64d0d77fbe32b87243bfe2f792187772d452cd74a2805cc8c3","reason":"Approved.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (18, 'default', '1a2d6199457cbaba7711410a3', 1798888330.328124, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"uncertain effect","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (19, 'default', '1a2d6199457cbaba7711410a3', 1798888330.332634, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d6199457cbaba7711410a3","generation":1,"tenant":"default","requester":"ana","intent":"uncertain effect","expires_at":"2126-12-09T11:12:10.331267Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]},"summary":"note(words=''uncertain effect'', mail=[''nowhere'', ''after''])","ruling":"confirm"}],"seal":"4c736fd783db3d92484ad2f62f1fb889","digest":"7dfb60c426c6e0505c6e8ea7a18e5df7866145fb21ee9c2c8ba2f522b6649721"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (20, 'default', '1a2d6199457cbaba7711410a3', 1798888330.335354, 'decided', 'ana', '{"through":"ana","verdict":"approve","digest":"7dfb60c426c6e0505c6e8ea7a18e5df7866145fb21ee9c2c8ba2f522b6649721","reason":"Approved.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (21, 'default', '1a2d6199457cbaba7711410a3', 1798888330.339472, 'executed', 'sayso', '{"receipt":{"committed_at":"2027-01-02T11:12:10.338433Z","digest":"7dfb60c426c6e0505c6e8ea7a18e5df7866145fb21ee9c2c8ba2f522b6649721","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (22, 'default', '1a2d6199457cbaba7711410a3', 1798888330.342027, 'effect', 'sayso', '{"id":"e1","name":"send","state":"uncertain"}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (23, 'default', '1a2d61994772b0de6f24da1df', 1798888330.360608, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"approved","actions":["update_customer"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (24, 'default', '1a2d61994772b0de6f24da1df', 1798888330.365804, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d61994772b0de6f24da1df","generation":1,"tenant":"default","requester":"ana","intent":"approved","expires_at":"2126-12-09T11:12:10.365024Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}},"summary":"Update customer where id is 3: set email to \"approved@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"seal":"730e9c362084e9c6249185a0796d8d9c","digest":"a1bd998aa180bac1518b6b189785ce94ad4d26ad3179dd5a8c254b71628a75da"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (25, 'default', '1a2d619947f3bb5d0262b1ac0', 1798888330.367687, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"pending effect","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (26, 'default', '1a2d619947f3bb5d0262b1ac0', 1798888330.372771, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d619947f3bb5d0262b1ac0","generation":1,"tenant":"default","requester":"ana","intent":"pending effect","expires_at":"2126-12-09T11:12:10.372272Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]},"summary":"note(words=''pending effect'', mail=[''pending''])","ruling":"confirm"}],"seal":"d3fec378da173363a07fdc1acf5606a7","digest":"fe51cc4e585b3ee5634ce7a8499c0879d59c7b53676549a334e85add625e8fb3"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (27, 'default', '1a2d61994772b0de6f24da1df', 1798888330.452166, 'decided', 'ana', '{"through":"ana","verdict":"approve","digest":"a1bd998aa180bac1518b6b189785ce94ad4d26ad3179dd5a8c254b71628a75da","reason":"Approved.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (28, 'default', '1a2d619947f3bb5d0262b1ac0', 1798888330.4561, 'decided', 'ana', '{"through":"ana","verdict":"approve","digest":"fe51cc4e585b3ee5634ce7a8499c0879d59c7b53676549a334e85add625e8fb3","reason":"Approved.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (29, 'default', '1a2d619947f3bb5d0262b1ac0', 1798888330.460751, 'executed', 'sayso', '{"receipt":{"committed_at":"2027-01-02T11:12:10.459727Z","digest":"fe51cc4e585b3ee5634ce7a8499c0879d59c7b53676549a334e85add625e8fb3","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (30, 'default', '1a2d61994dd66eb35f0c48e82', 1798888330.462088, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"unread","actions":[],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (31, 'default', '1a2d61994de3ca158480e87de', 1798888330.463344, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"queued","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (32, 'default', '1a2d61994e0046527f0ae0251', 1798888330.464349, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"claimed","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (33, 'stopped', NULL, 1798888330.466312, 'halted', 'app', '{"agent":null,"reason":"Stored while halted."}');
INSERT INTO sayso.halts VALUES ('stopped', '', 'app', 'Stored while halted.', 1798888330.465966, NULL);
INSERT INTO sayso.runs VALUES ('1a2d619942de8ad3a540563c0', 'default', 'ana', '', NULL, 'answered', 'propose', 3, 0, 0, 0, 'retention', 1798888330.29135, '1a2d619942d8ffbf7922b7851', 1798888330.286289, 1798888330.29135, NULL, '{"submission":{"intent":"answered"},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"answered"}', '{"turns":1}', NULL, '{"result":{"text":"Hello."}}', '["phase",1798888330.2851884,{"state":"queued","stage":"propose"}]
["turn",1798888330.2903922,{"turn":1}]
["text",1798888330.2905743,{"text":"Hello."}]
["end",1798888330.2906225,{"state":"answered","code":null}]
');
INSERT INTO sayso.runs VALUES ('1a2d6199434fbef01b9d266ae', 'default', 'ana', '', '9843967b9733137e5a6d5ea9a2226059', 'failed', 'resolve', 3, 0, 0, 0, 'retention', 1798888330.296153, '1a2d6199434c22f388c2f4634', 1798888330.293167, 1798888330.296153, NULL, '{"submission":{"intent":"failed","actions":[{"name":"note","arguments":{"words":"failed"}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"failed","fingerprint":"bb179ec0d587598af0783f3c11cb8cb3"}', '{"batch":[{"name":"note","arguments":{"words":"failed"}}],"now":1798888330.295308}', NULL, '{"error":{"code":"denied","stage":"resolve","message":"Policy denied note: Never."}}', '["phase",1798888330.29263,{"state":"queued","stage":"resolve"}]
["end",1798888330.2954855,{"state":"failed","code":"denied"}]
');
INSERT INTO sayso.runs VALUES ('1a2d6199439654b46003727d0', 'default', 'ana', '', '0acff655128bf5790623594234f33659', 'cancelled', 'review', 4, 1, 0, 0, 'retention', 1798888330.302029, '1a2d6199439f8b911f507841d', 1798888330.297197, 1798888330.302029, 1798888330.2995439, '{"submission":{"intent":"cancelled","actions":[{"name":"note","arguments":{"words":"cancelled"}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"cancelled","fingerprint":"a9071f4440bef805384ca6a60920506e"}', '{"batch":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]}}],"facts":{},"now":1798888330.2991848,"basis":"1e508536e670a01c7eee92ebdbc8ec4c"}', '{"run_id":"1a2d6199439654b46003727d0","generation":1,"tenant":"default","requester":"ana","intent":"cancelled","expires_at":"2126-12-09T11:12:10.299423Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]},"summary":"note(words=''cancelled'', mail=[])","ruling":"confirm"}],"seal":"1e0f2aa8c278f39bf6ac1f9f9d68926a","digest":"6c879d0a9a1d7382371983fd4e6a39aa9dc04ceb0f42dcd4177ae8b93681d9e9"}', '{"error":{"code":"rejected","stage":"review","message":"ana rejected it: No."}}', '["phase",1798888330.2970529,{"state":"queued","stage":"resolve"}]
["phase",1798888330.2995486,{"state":"parked","stage":"review"}]
["review",1798888330.2995522,{"digest":"6c879d0a9a1d7382371983fd4e6a39aa9dc04ceb0f42dcd4177ae8b93681d9e9","quorum":1}]
["end",1798888330.301797,{"state":"cancelled","code":"rejected"}]
');
INSERT INTO sayso.runs VALUES ('1a2d619945437368143f3e0d0', 'default', 'ana', '', '6c563b6b6f7996f196d43d4545161c85', 'parked', 'review', 4, 1, 0, 0, 'review', 4952488330.32583, '1a2d6199454819a8b6712571b', 1798888330.32421, 1798888330.327546, 1798888330.325894, '{"submission":{"intent":"half approved","actions":[{"name":"note","arguments":{"words":"half approved"}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"half approved","fingerprint":"19eb4b3c562953038e59560189cfb3b2"}', '{"batch":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]}}],"facts":{},"now":1798888330.3257117,"basis":"af3bde70b5c16e178419e5484be4b395"}', '{"run_id":"1a2d619945437368143f3e0d0","generation":1,"tenant":"default","requester":"ana","intent":"half approved","expires_at":"2126-12-09T11:12:10.325830Z","quorum":2,"requirements":[{"quorum":2,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]},"summary":"note(words=''half approved'', mail=[])","ruling":"confirm"}],"seal":"6ddf5fd124cba28778f1f8ac614f4fd8","digest":"e122f8b9e5c7ed64d0d77fbe32b87243bfe2f792187772d452cd74a2805cc8c3"}', '{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]}},"approval":{"name":"ana","at":"2027-01-02T11:12:10.327337Z","reason":"Approved."}}]}', '["phase",1798888330.3240738,{"state":"queued","stage":"resolve"}]
["phase",1798888330.3258982,{"state":"parked","stage":"review"}]
["review",1798888330.325901,{"digest":"e122f8b9e5c7ed64d0d77fbe32b87243bfe2f792187772d452cd74a2805cc8c3","quorum":2}]
["review",1798888330.327361,{"digest":"e122f8b9e5c7ed64d0d77fbe32b87243bfe2f792187772d452cd74a2805cc8c3","quorum":2,"approvals":1}]
');
INSERT INTO sayso.runs VALUES ('1a2d619943f65d47ff41d1481', 'default', 'ana', '', '4b79789f0aaeea5643ba4a3542dfb399', 'executed', 'execute', 5, 1, 0, 0, 'retention', 1798888330.315949, '1a2d619943f38662851d73065', 1798888330.303226, 1798888330.315949, 1798888330.3082976, '{"submission":{"intent":"executed","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"executed","fingerprint":"bf4414d432012c9c1c420332d30ed1dd"}', '{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"facts":{},"now":1798888330.3045955,"basis":"0f4919a18265114e4013151720f2596c","inverse":{"version":1,"steps":[{"table":"customer","from":{"id":"1","email":"executed@shop.example","tax_id":"T1"},"to":{"id":"1","email":"one@shop.example","tax_id":"T1"},"follows":false,"counted":false}]}}', '{"run_id":"1a2d619943f65d47ff41d1481","generation":1,"tenant":"default","requester":"ana","intent":"executed","expires_at":"2126-12-09T11:12:10.308160Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}},"summary":"Update customer where id is 1: set email to \"executed@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}],"seal":"ce4ea55d80bc1299b3c61786f618ca2b","digest":"93cb872ccec587d9124d416264e3b96fd7684caf9152420a2e4a1a971f671d51"}', '{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]}},"approval":{"name":"ana","at":"2027-01-02T11:12:10.310208Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T11:12:10.314790Z","digest":"93cb872ccec587d9124d416264e3b96fd7684caf9152420a2e4a1a971f671d51","approvers":["ana"],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}]}}}', '["phase",1798888330.3030791,{"state":"queued","stage":"resolve"}]
["phase",1798888330.3083022,{"state":"parked","stage":"review"}]
["review",1798888330.3083057,{"digest":"93cb872ccec587d9124d416264e3b96fd7684caf9152420a2e4a1a971f671d51","quorum":1}]
["phase",1798888330.3102396,{"state":"approved","stage":"execute"}]
["end",1798888330.3148766,{"state":"executed","code":null}]
');
INSERT INTO sayso.runs VALUES ('1a2d619944e9eea1e80fa6b25', 'default', 'ana', '', 'a9542d254b33b03021845f76d60e0d5f', 'parked', 'review', 3, 1, 0, 0, 'review', 4952488330.322413, '1a2d619944e1dd98b2bcf36e6', 1798888330.31907, 1798888330.322992, 1798888330.322594, '{"submission":{"intent":"parked","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"parked","fingerprint":"a219080a790a1f502561d7f798bbc652"}', '{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}}}],"facts":{},"now":1798888330.3208687,"basis":"c57684e49e59b81d3d9a3bade045663e","preview":{"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"pins":{"version":1,"rows":[{"table":"customer","key":["2"],"columns":{"id":"b3d8336592fe7a83a18114c3","email":"b3fb4df98994f50024093545","tax_id":"6eb64215818ba5ae1219c40b"},"users":["a1","c1"],"late":false}],"targets":{"a1":[{"key":["2"],"slot":"[\"a1\", \"customer\", [\"2\"]]"}]},"effects":{"[\"a1\", \"customer\", [\"2\"]]":{"id":"c1","action":"a1","op":"update","table":"customer","row":"customer 2","columns":{"email":["e2c6b3efff4e0db11b310fa7","48474ff1f467d4f33de8e268"]},"counted":[]}}}}}', '{"run_id":"1a2d619944e9eea1e80fa6b25","generation":1,"tenant":"default","requester":"ana","intent":"parked","expires_at":"2126-12-09T11:12:10.322413Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}},"summary":"Update customer where id is 2: set email to \"parked@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"seal":"d82352dea50d05e9b05a8efdd70b1986","digest":"0e713083622ff1fc9b916c8b4f1fdc3314594fb2dc0d91a7d8bc03d6525b17d5"}', NULL, '["phase",1798888330.3188984,{"state":"queued","stage":"resolve"}]
["phase",1798888330.3225985,{"state":"parked","stage":"review"}]
["review",1798888330.3226016,{"digest":"0e713083622ff1fc9b916c8b4f1fdc3314594fb2dc0d91a7d8bc03d6525b17d5","quorum":1}]
');
INSERT INTO sayso.runs VALUES ('1a2d61994e0046527f0ae0251', 'default', 'ana', '', '2f55b2ddfd8d909f95419dc16002cd45', 'queued', 'resolve', 2, 0, 0, 0, 'claim', 1798888331.465184, '1a2d61994e075564db9a18719', 1798888330.464349, 1798888330.464349, NULL, '{"submission":{"intent":"claimed","actions":[{"name":"note","arguments":{"words":"claimed"}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"claimed","fingerprint":"e47db9103a284ef6793fa930ae2c6eb3"}', '{"batch":[{"name":"note","arguments":{"words":"claimed"}}]}', NULL, NULL, '["phase",1798888330.4641871,{"state":"queued","stage":"resolve"}]
');
INSERT INTO sayso.runs VALUES ('1a2d6199457cbaba7711410a3', 'default', 'ana', '', '7d32eea68ed153a2c132a92a01e397e5', 'executed', 'deliver', 7, 1, 0, 0, 'settlement', 1798888330.342027, '1a2d6199458b6105b53304327', 1798888330.328124, 1798888330.342027, 1798888330.3313847, '{"submission":{"intent":"uncertain effect","actions":[{"name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"uncertain effect","fingerprint":"c2e2e59dd02c2107c132b8ba9573e3b2"}', '{"batch":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}],"facts":{},"now":1798888330.3311458,"basis":"a820caa4a570ce8b1585b8f5fd9c9207","irreversible":"note has no preview, so its writes were not recorded.","effects":[{"id":"e1","name":"tests.stored.app:send","arguments":{"to":"nowhere"}},{"id":"e2","name":"tests.stored.app:send","arguments":{"to":"after"}}]}', '{"run_id":"1a2d6199457cbaba7711410a3","generation":1,"tenant":"default","requester":"ana","intent":"uncertain effect","expires_at":"2126-12-09T11:12:10.331267Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]},"summary":"note(words=''uncertain effect'', mail=[''nowhere'', ''after''])","ruling":"confirm"}],"seal":"4c736fd783db3d92484ad2f62f1fb889","digest":"7dfb60c426c6e0505c6e8ea7a18e5df7866145fb21ee9c2c8ba2f522b6649721"}', '{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]}},"approval":{"name":"ana","at":"2027-01-02T11:12:10.334783Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T11:12:10.338433Z","digest":"7dfb60c426c6e0505c6e8ea7a18e5df7866145fb21ee9c2c8ba2f522b6649721","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]}},"effects":[{"id":"e1","name":"send","arguments":{"to":"nowhere"},"state":"uncertain","attempts":1},{"id":"e2","name":"send","arguments":{"to":"after"}}]}', '["phase",1798888330.3279898,{"state":"queued","stage":"resolve"}]
["phase",1798888330.3313892,{"state":"parked","stage":"review"}]
["review",1798888330.331392,{"digest":"7dfb60c426c6e0505c6e8ea7a18e5df7866145fb21ee9c2c8ba2f522b6649721","quorum":1}]
["phase",1798888330.3348098,{"state":"approved","stage":"execute"}]
["end",1798888330.3384757,{"state":"executed","code":null}]
');
INSERT INTO sayso.runs VALUES ('1a2d61994772b0de6f24da1df', 'default', 'ana', '', '0a010703b9cc2301e160506918ee29b8', 'approved', 'execute', 4, 1, 0, 0, 'execute', 1798888331.452166, '1a2d61994d382edd03f7e4890', 1798888330.360608, 1798888330.452166, 1798888330.3651855, '{"submission":{"intent":"approved","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"approved","fingerprint":"54a2af545794e214045636a034a3928e"}', '{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}}}],"facts":{},"now":1798888330.3630037,"basis":"19c78fb5694730cf46d3cc22bd9a0945","preview":{"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"pins":{"version":1,"rows":[{"table":"customer","key":["3"],"columns":{"id":"4a4f84474843b7c775469e30","email":"80cb59a0dde9cf34b368df06","tax_id":"42fb3e38eaf7112c169af33c"},"users":["a1","c1"],"late":false}],"targets":{"a1":[{"key":["3"],"slot":"[\"a1\", \"customer\", [\"3\"]]"}]},"effects":{"[\"a1\", \"customer\", [\"3\"]]":{"id":"c1","action":"a1","op":"update","table":"customer","row":"customer 3","columns":{"email":["111a09eedcc2e3e8ba25e7cc","495a373141ddc0236fd9ba95"]},"counted":[]}}}}}', '{"run_id":"1a2d61994772b0de6f24da1df","generation":1,"tenant":"default","requester":"ana","intent":"approved","expires_at":"2126-12-09T11:12:10.365024Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}},"summary":"Update customer where id is 3: set email to \"approved@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"seal":"730e9c362084e9c6249185a0796d8d9c","digest":"a1bd998aa180bac1518b6b189785ce94ad4d26ad3179dd5a8c254b71628a75da"}', '{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]}},"approval":{"name":"ana","at":"2027-01-02T11:12:10.451098Z","reason":"Approved."}}]}', '["phase",1798888330.3595622,{"state":"queued","stage":"resolve"}]
["phase",1798888330.3651917,{"state":"parked","stage":"review"}]
["review",1798888330.3651955,{"digest":"a1bd998aa180bac1518b6b189785ce94ad4d26ad3179dd5a8c254b71628a75da","quorum":1}]
["phase",1798888330.4511478,{"state":"approved","stage":"execute"}]
');
INSERT INTO sayso.runs VALUES ('1a2d61994dd66eb35f0c48e82', 'default', 'ana', '', NULL, 'queued', 'propose', 1, 0, 0, 0, 'propose', 1798888331.462088, '1a2d61994dd52110608320f2e', 1798888330.462088, 1798888330.462088, NULL, '{"submission":{"intent":"unread"},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"unread"}', '{}', NULL, NULL, '["phase",1798888330.4613624,{"state":"queued","stage":"propose"}]
');
INSERT INTO sayso.runs VALUES ('1a2d61994de3ca158480e87de', 'default', 'ana', '', '4bb957cb2c76478435b6aa2c18adfb38', 'queued', 'resolve', 1, 0, 0, 0, 'resolve', 1798888331.463344, '1a2d61994de72fb021966b15c', 1798888330.463344, 1798888330.463344, NULL, '{"submission":{"intent":"queued","actions":[{"name":"note","arguments":{"words":"queued"}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"queued","fingerprint":"b68dcf5630fdc341fa92720ab6dc023e"}', '{"batch":[{"name":"note","arguments":{"words":"queued"}}]}', NULL, NULL, '["phase",1798888330.4629195,{"state":"queued","stage":"resolve"}]
');
INSERT INTO sayso.runs VALUES ('1a2d619947f3bb5d0262b1ac0', 'default', 'ana', '', '48f6850088e499452efd419079a2bf2b', 'executed', 'deliver', 6, 1, 0, 0, 'execute', 1798888331.460751, '1a2d61994dc6c5231f788b1b6', 1798888330.367687, 1798888330.460751, 1798888330.372348, '{"submission":{"intent":"pending effect","actions":[{"name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"pending effect","fingerprint":"883eea80a290d29a9b8cc388317b1a75"}', '{"batch":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}],"facts":{},"now":1798888330.3721266,"basis":"9739a27936a54436ee48b6c478ee4bc8","irreversible":"note has no preview, so its writes were not recorded.","effects":[{"id":"e1","name":"tests.stored.app:send","arguments":{"to":"pending"}}]}', '{"run_id":"1a2d619947f3bb5d0262b1ac0","generation":1,"tenant":"default","requester":"ana","intent":"pending effect","expires_at":"2126-12-09T11:12:10.372272Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]},"summary":"note(words=''pending effect'', mail=[''pending''])","ruling":"confirm"}],"seal":"d3fec378da173363a07fdc1acf5606a7","digest":"fe51cc4e585b3ee5634ce7a8499c0879d59c7b53676549a334e85add625e8fb3"}', '{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]}},"approval":{"name":"ana","at":"2027-01-02T11:12:10.455396Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T11:12:10.459727Z","digest":"fe51cc4e585b3ee5634ce7a8499c0879d59c7b53676549a334e85add625e8fb3","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]}},"effects":[{"id":"e1","name":"send","arguments":{"to":"pending"}}]}', '["phase",1798888330.3675072,{"state":"queued","stage":"resolve"}]
["phase",1798888330.3723526,{"state":"parked","stage":"review"}]
["review",1798888330.3723555,{"digest":"fe51cc4e585b3ee5634ce7a8499c0879d59c7b53676549a334e85add625e8fb3","quorum":1}]
["phase",1798888330.4554265,{"state":"approved","stage":"execute"}]
["end",1798888330.4598024,{"state":"executed","code":null}]
');
INSERT INTO sayso.secrets VALUES ('fingerprints', '48f6434d0d8b401c32bc67815ca35c95fcb10e1851ffacad831fd29127c68f26');
SELECT pg_catalog.setval('sayso.audit_id_seq', 33, true);
ALTER TABLE ONLY public.customer
    ADD CONSTRAINT customer_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sayso.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY sayso.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sayso.exchanges
    ADD CONSTRAINT exchanges_pkey PRIMARY KEY (tenant, requester, conversation, run_id);
ALTER TABLE ONLY sayso.facts
    ADD CONSTRAINT facts_pkey PRIMARY KEY (tenant, requester, conversation);
ALTER TABLE ONLY sayso.halts
    ADD CONSTRAINT halts_pkey PRIMARY KEY (tenant, agent);
ALTER TABLE ONLY sayso.idempotency
    ADD CONSTRAINT idempotency_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sayso.notices
    ADD CONSTRAINT notices_pkey PRIMARY KEY (channel, run_id, generation, kind);
ALTER TABLE ONLY sayso.plans
    ADD CONSTRAINT plans_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sayso.reputation
    ADD CONSTRAINT reputation_pkey PRIMARY KEY (tenant, agent, action, day);
ALTER TABLE ONLY sayso.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sayso.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (name);
ALTER TABLE ONLY sayso.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sayso.spending
    ADD CONSTRAINT spending_pkey PRIMARY KEY (tenant, agent, length);
ALTER TABLE ONLY sayso.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
CREATE INDEX sayso_audit_run ON sayso.audit USING btree (run_id);
CREATE INDEX sayso_audit_tenant ON sayso.audit USING btree (tenant, id);
CREATE INDEX sayso_exchanges_age ON sayso.exchanges USING btree (at);
CREATE INDEX sayso_exchanges_recent ON sayso.exchanges USING btree (tenant, at);
CREATE INDEX sayso_facts_age ON sayso.facts USING btree (updated_at);
CREATE INDEX sayso_idempotency_age ON sayso.idempotency USING btree (claimed_at);
CREATE INDEX sayso_notices_due ON sayso.notices USING btree (channel, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX sayso_notices_expiry ON sayso.notices USING btree (expires_at);
CREATE INDEX sayso_plans_expiry ON sayso.plans USING btree (expires_at);
CREATE INDEX sayso_runs_due ON sayso.runs USING btree (waits_in, due_at) WHERE (waits_in IS NOT NULL);
CREATE INDEX sayso_runs_inbox ON sayso.runs USING btree (tenant, due_at, id) WHERE (state = 'parked'::text);
CREATE UNIQUE INDEX sayso_runs_key ON sayso.runs USING btree (key) WHERE (key IS NOT NULL);
CREATE INDEX sayso_runs_listing ON sayso.runs USING btree (tenant, state, id);
CREATE INDEX sayso_runs_parked ON sayso.runs USING btree (parked_at, id) WHERE (state = 'parked'::text);
CREATE INDEX sayso_sessions_expiry ON sayso.sessions USING btree (expires_at);
CREATE INDEX sayso_tokens_grants ON sayso.tokens USING btree (tenant, expires_at) WHERE ((parent_id IS NOT NULL) AND (revoked_at IS NULL));
CREATE INDEX sayso_tokens_name ON sayso.tokens USING btree (tenant, name);
CREATE INDEX sayso_tokens_parent ON sayso.tokens USING btree (parent_id);
CREATE TRIGGER sayso_audit_append_only BEFORE UPDATE OR TRUNCATE ON sayso.audit FOR EACH STATEMENT EXECUTE FUNCTION sayso.refuse_update();
CREATE TRIGGER sayso_audit_kept BEFORE DELETE ON sayso.audit FOR EACH ROW EXECUTE FUNCTION sayso.refuse_delete();
ALTER TABLE ONLY sayso.sessions
    ADD CONSTRAINT sessions_token_id_fkey FOREIGN KEY (token_id) REFERENCES sayso.tokens(id);
ALTER TABLE ONLY sayso.tokens
    ADD CONSTRAINT tokens_parent_id_fkey FOREIGN KEY (parent_id) REFERENCES sayso.tokens(id);
