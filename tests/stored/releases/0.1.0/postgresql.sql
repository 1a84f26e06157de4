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
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (1, 'default', '1a2d5d094a41de7f72aeafce0', 1798883546.280596, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"answered","actions":[],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (2, 'default', '1a2d5d094a41de7f72aeafce0', 1798883546.294452, 'answered', 'sayso', '{"records":0}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (3, 'default', '1a2d5d094baa664cef43a16c1', 1798883546.299079, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"failed","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (4, 'default', '1a2d5d094baa664cef43a16c1', 1798883546.302424, 'failed', 'sayso', '{"error":{"code":"denied","stage":"resolve","message":"Policy denied note: Never."}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (5, 'default', '1a2d5d094c0b7cda5edbd8242', 1798883546.304881, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"cancelled","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (6, 'default', '1a2d5d094c0b7cda5edbd8242', 1798883546.314488, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d5d094c0b7cda5edbd8242","generation":1,"tenant":"default","requester":"ana","intent":"cancelled","expires_at":"2126-12-09T09:52:26.313424Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]},"summary":"note(words=''cancelled'', mail=[])","ruling":"confirm"}],"seal":"7fafaebfecedf56e6c4ce54cbbb1a14e","digest":"b129865fb22095a3bc9e13ba5d02c8016ca2e5805214c1800370ae1ecbebe5bc"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (7, 'default', '1a2d5d094c0b7cda5edbd8242', 1798883546.324582, 'decided', 'ana', '{"through":"ana","verdict":"reject","digest":"b129865fb22095a3bc9e13ba5d02c8016ca2e5805214c1800370ae1ecbebe5bc","reason":"No.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (8, 'default', '1a2d5d094c0b7cda5edbd8242', 1798883546.324582, 'cancelled', 'ana', '{"error":{"code":"rejected","stage":"review","message":"ana rejected it: No."}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (9, 'default', '1a2d5d094d67ad035f94a3d33', 1798883546.327258, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"executed","actions":["update_customer"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (10, 'default', '1a2d5d094d67ad035f94a3d33', 1798883546.334238, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d5d094d67ad035f94a3d33","generation":1,"tenant":"default","requester":"ana","intent":"executed","expires_at":"2126-12-09T09:52:26.332777Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}},"summary":"Update customer where id is 1: set email to \"executed@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}],"seal":"90a878c90ea011456383fdcab42f078c","digest":"3079fe0c8a87b455a85b26d2db9de7bf6afa00aa51415242d74f8e99f4853a83"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (11, 'default', '1a2d5d094d67ad035f94a3d33', 1798883546.336692, 'decided', 'ana', '{"through":"ana","verdict":"approve","digest":"3079fe0c8a87b455a85b26d2db9de7bf6afa00aa51415242d74f8e99f4853a83","reason":"Approved.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (12, 'default', '1a2d5d094d67ad035f94a3d33', 1798883546.341781, 'executed', 'sayso', '{"receipt":{"committed_at":"2027-01-02T09:52:26.340836Z","digest":"3079fe0c8a87b455a85b26d2db9de7bf6afa00aa51415242d74f8e99f4853a83","approvers":["ana"],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}]}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (13, 'default', '1a2d5d094e7265567bc9ba24d', 1798883546.344281, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"parked","actions":["update_customer"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (14, 'default', '1a2d5d094e7265567bc9ba24d', 1798883546.349677, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d5d094e7265567bc9ba24d","generation":1,"tenant":"default","requester":"ana","intent":"parked","expires_at":"2126-12-09T09:52:26.348943Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}},"summary":"Update customer where id is 2: set email to \"parked@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"seal":"8dd2e3ccb16fd7bdd9efeeb64ae6d8d4","digest":"d00bd532551764a60214d708dfe604b658df1bdccfa0046ad206324b7a387d1a"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (15, 'default', '1a2d5d094ef3946d4d5768f40', 1798883546.351412, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"half approved","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (16, 'default', '1a2d5d094ef3946d4d5768f40', 1798883546.354477, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d5d094ef3946d4d5768f40","generation":1,"tenant":"default","requester":"ana","intent":"half approved","expires_at":"2126-12-09T09:52:26.353365Z","quorum":2,"requirements":[{"quorum":2,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]},"summary":"note(words=''half approved'', mail=[])","ruling":"confirm"}],"seal":"095f61e53923d0a02cf08b8ba759e1b6","digest":"e856407b7581fc1611f717034de3028a5e81bd4295bc424f5340dbb6b0167e15"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (17, 'default', '1a2d5d094ef3946d4d5768f40', 1798883546.357151, 'decided', 'ana', '{"through":"ana","verdict":"approve","digest":"e856407b7581fc1611f717034de3028a5e81bd4295bc424f5340dbb6b0167e15","reason":"Approved.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (18, 'default', '1a2d5d094f58031b680433813', 1798883546.358374, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"uncertain effect","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (19, 'default', '1a2d5d094f58031b680433813', 1798883546.362071, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d5d094f58031b680433813","generation":1,"tenant":"default","requester":"ana","intent":"uncertain effect","expires_at":"2126-12-09T09:52:26.360696Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]},"summary":"note(words=''uncertain effect'', mail=[''nowhere'', ''after''])","ruling":"confirm"}],"seal":"7a0d364f58df0d5b4e3043fcef4e3af0","digest":"841f75014776362e0c18e5572dea9a40d3fa844deca403174815b8478e2bc6b9"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (20, 'default', '1a2d5d094f58031b680433813', 1798883546.366511, 'decided', 'ana', '{"through":"ana","verdict":"approve","digest":"841f75014776362e0c18e5572dea9a40d3fa844deca403174815b8478e2bc6b9","reason":"Approved.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (21, 'default', '1a2d5d094f58031b680433813', 1798883546.374334, 'executed', 'sayso', '{"receipt":{"committed_at":"2027-01-02T09:52:26.373026Z","digest":"841f75014776362e0c18e5572dea9a40d3fa844deca403174815b8478e2bc6b9","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (22, 'default', '1a2d5d094f58031b680433813', 1798883546.379678, 'effect', 'sayso', '{"id":"e1","name":"send","state":"uncertain"}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (23, 'default', '1a2d5d09518857cb48b4ffe12', 1798883546.394788, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"approved","actions":["update_customer"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (24, 'default', '1a2d5d09518857cb48b4ffe12', 1798883546.414606, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d5d09518857cb48b4ffe12","generation":1,"tenant":"default","requester":"ana","intent":"approved","expires_at":"2126-12-09T09:52:26.412646Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}},"summary":"Update customer where id is 3: set email to \"approved@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"seal":"cf670a75f03c0bc817bf61a4d2874ab8","digest":"c4b704bfc0f8ad4063b0589272529f7722780c1fc463059edc32ba0b30dee3be"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (25, 'default', '1a2d5d0953208402e5c26ce86', 1798883546.418977, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"pending effect","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (26, 'default', '1a2d5d0953208402e5c26ce86', 1798883546.425103, 'reviewed', 'sayso', '{"review":{"run_id":"1a2d5d0953208402e5c26ce86","generation":1,"tenant":"default","requester":"ana","intent":"pending effect","expires_at":"2126-12-09T09:52:26.423513Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]},"summary":"note(words=''pending effect'', mail=[''pending''])","ruling":"confirm"}],"seal":"1c8e2e645c7f38c80e1af10c350c6e27","digest":"3e0e50b97362f1b9ccf16f25dc1af9ab94e65b78c8a52c97e8fc83308e237c24"}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (27, 'default', '1a2d5d09518857cb48b4ffe12', 1798883546.550764, 'decided', 'ana', '{"through":"ana","verdict":"approve","digest":"c4b704bfc0f8ad4063b0589272529f7722780c1fc463059edc32ba0b30dee3be","reason":"Approved.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (28, 'default', '1a2d5d0953208402e5c26ce86', 1798883546.560671, 'decided', 'ana', '{"through":"ana","verdict":"approve","digest":"3e0e50b97362f1b9ccf16f25dc1af9ab94e65b78c8a52c97e8fc83308e237c24","reason":"Approved.","only":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (29, 'default', '1a2d5d0953208402e5c26ce86', 1798883546.573487, 'executed', 'sayso', '{"receipt":{"committed_at":"2027-01-02T09:52:26.571982Z","digest":"3e0e50b97362f1b9ccf16f25dc1af9ab94e65b78c8a52c97e8fc83308e237c24","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]}}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (30, 'default', '1a2d5d095d108e23fd7a70ef9', 1798883546.579982, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"unread","actions":[],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (31, 'default', '1a2d5d095d597252c9ca40c14', 1798883546.583136, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"queued","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (32, 'default', '1a2d5d095d9cdef091fada320', 1798883546.586125, 'submitted', 'ana', '{"through":"ana","agent":null,"intent":"claimed","actions":["note"],"reason":null}');
INSERT INTO sayso.audit OVERRIDING SYSTEM VALUE VALUES (33, 'stopped', NULL, 1798883546.59262, 'halted', 'app', '{"agent":null,"reason":"Stored while halted."}');
INSERT INTO sayso.halts VALUES ('stopped', '', 'app', 'Stored while halted.', 1798883546.592262, NULL);
INSERT INTO sayso.runs VALUES ('1a2d5d094a41de7f72aeafce0', 'default', 'ana', '', NULL, 'answered', 'propose', 3, 0, 0, 0, 'retention', 1798883546.294452, '1a2d5d094a77356801f4e302e', 1798883546.280596, 1798883546.294452, NULL, '{"submission":{"intent":"answered"},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"answered"}', '{"turns":1}', NULL, '{"result":{"text":"Hello."}}', '["phase",1798883546.2764814,{"state":"queued","stage":"propose"}]
["turn",1798883546.291251,{"turn":1}]
["text",1798883546.2914739,{"text":"Hello."}]
["end",1798883546.2915215,{"state":"answered","code":null}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d094baa664cef43a16c1', 'default', 'ana', '', '9843967b9733137e5a6d5ea9a2226059', 'failed', 'resolve', 3, 0, 0, 0, 'retention', 1798883546.302424, '1a2d5d094ba6b81d9ffa9575a', 1798883546.299079, 1798883546.302424, NULL, '{"submission":{"intent":"failed","actions":[{"name":"note","arguments":{"words":"failed"}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"failed","fingerprint":"bb179ec0d587598af0783f3c11cb8cb3"}', '{"batch":[{"name":"note","arguments":{"words":"failed"}}],"now":1798883546.30132}', NULL, '{"error":{"code":"denied","stage":"resolve","message":"Policy denied note: Never."}}', '["phase",1798883546.2984293,{"state":"queued","stage":"resolve"}]
["end",1798883546.3015182,{"state":"failed","code":"denied"}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d094ef3946d4d5768f40', 'default', 'ana', '', '6c563b6b6f7996f196d43d4545161c85', 'parked', 'review', 4, 1, 0, 0, 'review', 4952483546.353365, '1a2d5d094ef1849decaae30ed', 1798883546.351412, 1798883546.357151, 1798883546.3537383, '{"submission":{"intent":"half approved","actions":[{"name":"note","arguments":{"words":"half approved"}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"half approved","fingerprint":"19eb4b3c562953038e59560189cfb3b2"}', '{"batch":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]}}],"facts":{},"now":1798883546.3532484,"basis":"d7f917d91dd8d19518a0fa0a9f6c5c96"}', '{"run_id":"1a2d5d094ef3946d4d5768f40","generation":1,"tenant":"default","requester":"ana","intent":"half approved","expires_at":"2126-12-09T09:52:26.353365Z","quorum":2,"requirements":[{"quorum":2,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]},"summary":"note(words=''half approved'', mail=[])","ruling":"confirm"}],"seal":"095f61e53923d0a02cf08b8ba759e1b6","digest":"e856407b7581fc1611f717034de3028a5e81bd4295bc424f5340dbb6b0167e15"}', '{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]}},"approval":{"name":"ana","at":"2027-01-02T09:52:26.356628Z","reason":"Approved."}}]}', '["phase",1798883546.3510566,{"state":"queued","stage":"resolve"}]
["phase",1798883546.3537436,{"state":"parked","stage":"review"}]
["review",1798883546.3537474,{"digest":"e856407b7581fc1611f717034de3028a5e81bd4295bc424f5340dbb6b0167e15","quorum":2}]
["review",1798883546.3566513,{"digest":"e856407b7581fc1611f717034de3028a5e81bd4295bc424f5340dbb6b0167e15","quorum":2,"approvals":1}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d094c0b7cda5edbd8242', 'default', 'ana', '', '0acff655128bf5790623594234f33659', 'cancelled', 'review', 4, 1, 0, 0, 'retention', 1798883546.324582, '1a2d5d094c0de3a6b0efcb644', 1798883546.304881, 1798883546.324582, 1798883546.3135512, '{"submission":{"intent":"cancelled","actions":[{"name":"note","arguments":{"words":"cancelled"}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"cancelled","fingerprint":"a9071f4440bef805384ca6a60920506e"}', '{"batch":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]}}],"facts":{},"now":1798883546.3127382,"basis":"fe7d9b84abf74d5046008606da12a564"}', '{"run_id":"1a2d5d094c0b7cda5edbd8242","generation":1,"tenant":"default","requester":"ana","intent":"cancelled","expires_at":"2126-12-09T09:52:26.313424Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]},"summary":"note(words=''cancelled'', mail=[])","ruling":"confirm"}],"seal":"7fafaebfecedf56e6c4ce54cbbb1a14e","digest":"b129865fb22095a3bc9e13ba5d02c8016ca2e5805214c1800370ae1ecbebe5bc"}', '{"error":{"code":"rejected","stage":"review","message":"ana rejected it: No."}}', '["phase",1798883546.304234,{"state":"queued","stage":"resolve"}]
["phase",1798883546.3135567,{"state":"parked","stage":"review"}]
["review",1798883546.3135602,{"digest":"b129865fb22095a3bc9e13ba5d02c8016ca2e5805214c1800370ae1ecbebe5bc","quorum":1}]
["end",1798883546.3210053,{"state":"cancelled","code":"rejected"}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d094d67ad035f94a3d33', 'default', 'ana', '', '4b79789f0aaeea5643ba4a3542dfb399', 'executed', 'execute', 5, 1, 0, 0, 'retention', 1798883546.341781, '1a2d5d094d61f259abefae0fc', 1798883546.327258, 1798883546.341781, 1798883546.332924, '{"submission":{"intent":"executed","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"executed","fingerprint":"bf4414d432012c9c1c420332d30ed1dd"}', '{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"facts":{},"now":1798883546.329375,"basis":"a813384c7ae60efa540adeca0c34883e","inverse":{"version":1,"steps":[{"table":"customer","from":{"id":"1","email":"executed@shop.example","tax_id":"T1"},"to":{"id":"1","email":"one@shop.example","tax_id":"T1"},"follows":false,"counted":false}]}}', '{"run_id":"1a2d5d094d67ad035f94a3d33","generation":1,"tenant":"default","requester":"ana","intent":"executed","expires_at":"2126-12-09T09:52:26.332777Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}},"summary":"Update customer where id is 1: set email to \"executed@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}],"seal":"90a878c90ea011456383fdcab42f078c","digest":"3079fe0c8a87b455a85b26d2db9de7bf6afa00aa51415242d74f8e99f4853a83"}', '{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]}},"approval":{"name":"ana","at":"2027-01-02T09:52:26.336081Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T09:52:26.340836Z","digest":"3079fe0c8a87b455a85b26d2db9de7bf6afa00aa51415242d74f8e99f4853a83","approvers":["ana"],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}]}}}', '["phase",1798883546.326854,{"state":"queued","stage":"resolve"}]
["phase",1798883546.3329287,{"state":"parked","stage":"review"}]
["review",1798883546.3329322,{"digest":"3079fe0c8a87b455a85b26d2db9de7bf6afa00aa51415242d74f8e99f4853a83","quorum":1}]
["phase",1798883546.336111,{"state":"approved","stage":"execute"}]
["end",1798883546.340919,{"state":"executed","code":null}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d094e7265567bc9ba24d', 'default', 'ana', '', 'a9542d254b33b03021845f76d60e0d5f', 'parked', 'review', 3, 1, 0, 0, 'review', 4952483546.348943, '1a2d5d094e738b128edea118e', 1798883546.344281, 1798883546.349677, 1798883546.3490593, '{"submission":{"intent":"parked","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"parked","fingerprint":"a219080a790a1f502561d7f798bbc652"}', '{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}}}],"facts":{},"now":1798883546.346653,"basis":"e14d33a0b7a63a535f8b444dc45afea3","preview":{"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"pins":{"version":1,"rows":[{"table":"customer","key":["2"],"columns":{"id":"12bdae75725d878ecf755f7e","email":"d3a9a6db760eb93e195da754","tax_id":"261d0ff8b9568fd5827696f0"},"users":["a1","c1"],"late":false}],"targets":{"a1":[{"key":["2"],"slot":"[\"a1\", \"customer\", [\"2\"]]"}]},"effects":{"[\"a1\", \"customer\", [\"2\"]]":{"id":"c1","action":"a1","op":"update","table":"customer","row":"customer 2","columns":{"email":["fee0a5798b6b3869a49bfc2f","d75b6e5bf4b639d006979520"]},"counted":[]}}}}}', '{"run_id":"1a2d5d094e7265567bc9ba24d","generation":1,"tenant":"default","requester":"ana","intent":"parked","expires_at":"2126-12-09T09:52:26.348943Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}},"summary":"Update customer where id is 2: set email to \"parked@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"seal":"8dd2e3ccb16fd7bdd9efeeb64ae6d8d4","digest":"d00bd532551764a60214d708dfe604b658df1bdccfa0046ad206324b7a387d1a"}', NULL, '["phase",1798883546.3439019,{"state":"queued","stage":"resolve"}]
["phase",1798883546.3490634,{"state":"parked","stage":"review"}]
["review",1798883546.3490665,{"digest":"d00bd532551764a60214d708dfe604b658df1bdccfa0046ad206324b7a387d1a","quorum":1}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d094f58031b680433813', 'default', 'ana', '', '7d32eea68ed153a2c132a92a01e397e5', 'executed', 'deliver', 7, 1, 0, 0, 'settlement', 1798883546.379678, '1a2d5d094f6f3c140bae1d671', 1798883546.358374, 1798883546.379678, 1798883546.3607612, '{"submission":{"intent":"uncertain effect","actions":[{"name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"uncertain effect","fingerprint":"c2e2e59dd02c2107c132b8ba9573e3b2"}', '{"batch":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}],"facts":{},"now":1798883546.360571,"basis":"0a1f7ca695c33b646e4b06b00ec3fd2c","irreversible":"note has no preview, so its writes were not recorded.","effects":[{"id":"e1","name":"tests.stored.app:send","arguments":{"to":"nowhere"}},{"id":"e2","name":"tests.stored.app:send","arguments":{"to":"after"}}]}', '{"run_id":"1a2d5d094f58031b680433813","generation":1,"tenant":"default","requester":"ana","intent":"uncertain effect","expires_at":"2126-12-09T09:52:26.360696Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]},"summary":"note(words=''uncertain effect'', mail=[''nowhere'', ''after''])","ruling":"confirm"}],"seal":"7a0d364f58df0d5b4e3043fcef4e3af0","digest":"841f75014776362e0c18e5572dea9a40d3fa844deca403174815b8478e2bc6b9"}', '{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]}},"approval":{"name":"ana","at":"2027-01-02T09:52:26.365227Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T09:52:26.373026Z","digest":"841f75014776362e0c18e5572dea9a40d3fa844deca403174815b8478e2bc6b9","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]}},"effects":[{"id":"e1","name":"send","arguments":{"to":"nowhere"},"state":"uncertain","attempts":1},{"id":"e2","name":"send","arguments":{"to":"after"}}]}', '["phase",1798883546.3579895,{"state":"queued","stage":"resolve"}]
["phase",1798883546.3607655,{"state":"parked","stage":"review"}]
["review",1798883546.3607683,{"digest":"841f75014776362e0c18e5572dea9a40d3fa844deca403174815b8478e2bc6b9","quorum":1}]
["phase",1798883546.365253,{"state":"approved","stage":"execute"}]
["end",1798883546.3730745,{"state":"executed","code":null}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d0953208402e5c26ce86', 'default', 'ana', '', '48f6850088e499452efd419079a2bf2b', 'executed', 'deliver', 6, 1, 0, 0, 'execute', 1798883547.573487, '1a2d5d095cc65de91757a18a6', 1798883546.418977, 1798883546.573487, 1798883546.4236064, '{"submission":{"intent":"pending effect","actions":[{"name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"pending effect","fingerprint":"883eea80a290d29a9b8cc388317b1a75"}', '{"batch":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}],"facts":{},"now":1798883546.4231758,"basis":"9d47c0b154632261b30b57123ed92837","irreversible":"note has no preview, so its writes were not recorded.","effects":[{"id":"e1","name":"tests.stored.app:send","arguments":{"to":"pending"}}]}', '{"run_id":"1a2d5d0953208402e5c26ce86","generation":1,"tenant":"default","requester":"ana","intent":"pending effect","expires_at":"2126-12-09T09:52:26.423513Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]},"summary":"note(words=''pending effect'', mail=[''pending''])","ruling":"confirm"}],"seal":"1c8e2e645c7f38c80e1af10c350c6e27","digest":"3e0e50b97362f1b9ccf16f25dc1af9ab94e65b78c8a52c97e8fc83308e237c24"}', '{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]}},"approval":{"name":"ana","at":"2027-01-02T09:52:26.559945Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T09:52:26.571982Z","digest":"3e0e50b97362f1b9ccf16f25dc1af9ab94e65b78c8a52c97e8fc83308e237c24","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]}},"effects":[{"id":"e1","name":"send","arguments":{"to":"pending"}}]}', '["phase",1798883546.4184737,{"state":"queued","stage":"resolve"}]
["phase",1798883546.4236116,{"state":"parked","stage":"review"}]
["review",1798883546.4236162,{"digest":"3e0e50b97362f1b9ccf16f25dc1af9ab94e65b78c8a52c97e8fc83308e237c24","quorum":1}]
["phase",1798883546.5599797,{"state":"approved","stage":"execute"}]
["end",1798883546.5720432,{"state":"executed","code":null}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d09518857cb48b4ffe12', 'default', 'ana', '', '0a010703b9cc2301e160506918ee29b8', 'approved', 'execute', 4, 1, 0, 0, 'execute', 1798883547.550764, '1a2d5d095b4cd8e608987ca05', 1798883546.394788, 1798883546.550764, 1798883546.4128351, '{"submission":{"intent":"approved","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"approved","fingerprint":"54a2af545794e214045636a034a3928e"}', '{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}}}],"facts":{},"now":1798883546.4025621,"basis":"70779ef190e21e860b755d5b9721f0f2","preview":{"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"pins":{"version":1,"rows":[{"table":"customer","key":["3"],"columns":{"id":"47250b777cbc0deb60c38ad3","email":"3df93b43a11b6d80baf758a8","tax_id":"398406bf21684cef59811ebf"},"users":["a1","c1"],"late":false}],"targets":{"a1":[{"key":["3"],"slot":"[\"a1\", \"customer\", [\"3\"]]"}]},"effects":{"[\"a1\", \"customer\", [\"3\"]]":{"id":"c1","action":"a1","op":"update","table":"customer","row":"customer 3","columns":{"email":["28538deb81097201f632f68d","01153cf208f3d7735de45c4d"]},"counted":[]}}}}}', '{"run_id":"1a2d5d09518857cb48b4ffe12","generation":1,"tenant":"default","requester":"ana","intent":"approved","expires_at":"2126-12-09T09:52:26.412646Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}},"summary":"Update customer where id is 3: set email to \"approved@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"seal":"cf670a75f03c0bc817bf61a4d2874ab8","digest":"c4b704bfc0f8ad4063b0589272529f7722780c1fc463059edc32ba0b30dee3be"}', '{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]}},"approval":{"name":"ana","at":"2027-01-02T09:52:26.547626Z","reason":"Approved."}}]}', '["phase",1798883546.3922372,{"state":"queued","stage":"resolve"}]
["phase",1798883546.4128408,{"state":"parked","stage":"review"}]
["review",1798883546.412847,{"digest":"c4b704bfc0f8ad4063b0589272529f7722780c1fc463059edc32ba0b30dee3be","quorum":1}]
["phase",1798883546.5476751,{"state":"approved","stage":"execute"}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d095d108e23fd7a70ef9', 'default', 'ana', '', NULL, 'queued', 'propose', 1, 0, 0, 0, 'propose', 1798883547.579982, '1a2d5d095d297faa31d0558c2', 1798883546.579982, 1798883546.579982, NULL, '{"submission":{"intent":"unread"},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"unread"}', '{}', NULL, NULL, '["phase",1798883546.577026,{"state":"queued","stage":"propose"}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d095d597252c9ca40c14', 'default', 'ana', '', '4bb957cb2c76478435b6aa2c18adfb38', 'queued', 'resolve', 1, 0, 0, 0, 'resolve', 1798883547.583136, '1a2d5d095d5ab8312c4314e86', 1798883546.583136, 1798883546.583136, NULL, '{"submission":{"intent":"queued","actions":[{"name":"note","arguments":{"words":"queued"}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"queued","fingerprint":"b68dcf5630fdc341fa92720ab6dc023e"}', '{"batch":[{"name":"note","arguments":{"words":"queued"}}]}', NULL, NULL, '["phase",1798883546.5814574,{"state":"queued","stage":"resolve"}]
');
INSERT INTO sayso.runs VALUES ('1a2d5d095d9cdef091fada320', 'default', 'ana', '', '2f55b2ddfd8d909f95419dc16002cd45', 'queued', 'resolve', 2, 0, 0, 0, 'claim', 1798883547.587445, '1a2d5d095d953220369e5f1d1', 1798883546.586125, 1798883546.586125, NULL, '{"submission":{"intent":"claimed","actions":[{"name":"note","arguments":{"words":"claimed"}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"claimed","fingerprint":"e47db9103a284ef6793fa930ae2c6eb3"}', '{"batch":[{"name":"note","arguments":{"words":"claimed"}}]}', NULL, NULL, '["phase",1798883546.5854447,{"state":"queued","stage":"resolve"}]
');
INSERT INTO sayso.secrets VALUES ('fingerprints', '379506dd2e441ee81be2ab1228338ec1bec6f48009d364503cf17d2761acd4bd');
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
