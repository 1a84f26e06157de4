BEGIN TRANSACTION;
CREATE TABLE customer (id integer PRIMARY KEY, email text NOT NULL, tax_id text);
INSERT INTO "customer" VALUES(1,'executed@shop.example','T1');
INSERT INTO "customer" VALUES(2,'two@shop.example','T2');
INSERT INTO "customer" VALUES(3,'three@shop.example','T3');
CREATE TABLE ledger (note text NOT NULL);
INSERT INTO "ledger" VALUES('uncertain effect');
INSERT INTO "ledger" VALUES('pending effect');
CREATE TABLE sayso_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT sayso_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "sayso_alembic_version" VALUES('0004');
CREATE TABLE sayso_audit (
    id integer PRIMARY KEY,
    tenant text NOT NULL,
    run_id text,
    at double precision NOT NULL,
    kind text NOT NULL,
    actor text NOT NULL,
    detail text NOT NULL
);
INSERT INTO "sayso_audit" VALUES(1,'default','1a2d6199097e776e89cea63d4',1.79888832936700868601e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"answered","actions":[],"reason":null}');
INSERT INTO "sayso_audit" VALUES(2,'default','1a2d6199097e776e89cea63d4',1.79888832937598085398e+09,'answered','sayso','{"records":0}');
INSERT INTO "sayso_audit" VALUES(3,'default','1a2d61990a2276849d124ec67',1.79888832937799239162e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"failed","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(4,'default','1a2d61990a2276849d124ec67',1798888329.38101,'failed','sayso','{"error":{"code":"denied","stage":"resolve","message":"Policy denied note: Never."}}');
INSERT INTO "sayso_audit" VALUES(5,'default','1a2d61990a67b667547e53641',1.7988883293829813003e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"cancelled","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(6,'default','1a2d61990a67b667547e53641',1.79888832938998198505e+09,'reviewed','sayso','{"review":{"run_id":"1a2d61990a67b667547e53641","generation":1,"tenant":"default","requester":"ana","intent":"cancelled","expires_at":"2126-12-09T11:12:09.388628Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]},"summary":"note(words=''cancelled'', mail=[])","ruling":"confirm"}],"seal":"bd24a9fbbcdf0d7b36d150f348fcda42","digest":"a8b60815c092652d0689aed9a8626eb9e1b34ddacca958815cce51fb26e8118d"}}');
INSERT INTO "sayso_audit" VALUES(7,'default','1a2d61990a67b667547e53641',1.7988883293929994106e+09,'decided','ana','{"through":"ana","verdict":"reject","digest":"a8b60815c092652d0689aed9a8626eb9e1b34ddacca958815cce51fb26e8118d","reason":"No.","only":null}');
INSERT INTO "sayso_audit" VALUES(8,'default','1a2d61990a67b667547e53641',1.7988883293929994106e+09,'cancelled','ana','{"error":{"code":"rejected","stage":"review","message":"ana rejected it: No."}}');
INSERT INTO "sayso_audit" VALUES(9,'default','1a2d61990b28258632f937c2d',1.79888832939400529868e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"executed","actions":["update_customer"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(10,'default','1a2d61990b28258632f937c2d',1.79888832940700054167e+09,'reviewed','sayso','{"review":{"run_id":"1a2d61990b28258632f937c2d","generation":1,"tenant":"default","requester":"ana","intent":"executed","expires_at":"2126-12-09T11:12:09.406703Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}},"summary":"Update customer where id is 1: set email to \"executed@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}],"seal":"e77907566de9fffcce2f72ded738f2c9","digest":"7585a0ad43ef269a1dc59b075c716bcf2b690bc3dabc26c8b2594fa473f16b6d"}}');
INSERT INTO "sayso_audit" VALUES(11,'default','1a2d61990b28258632f937c2d',1.79888832941500687598e+09,'decided','ana','{"through":"ana","verdict":"approve","digest":"7585a0ad43ef269a1dc59b075c716bcf2b690bc3dabc26c8b2594fa473f16b6d","reason":"Approved.","only":null}');
INSERT INTO "sayso_audit" VALUES(12,'default','1a2d61990b28258632f937c2d',1.79888832941999578479e+09,'executed','sayso','{"receipt":{"committed_at":"2027-01-02T11:12:09.418268Z","digest":"7585a0ad43ef269a1dc59b075c716bcf2b690bc3dabc26c8b2594fa473f16b6d","approvers":["ana"],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}]}}');
INSERT INTO "sayso_audit" VALUES(13,'default','1a2d61990d05bf52c71c25070',1.79888832942498469351e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"parked","actions":["update_customer"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(14,'default','1a2d61990d05bf52c71c25070',1.7988883294280023575e+09,'reviewed','sayso','{"review":{"run_id":"1a2d61990d05bf52c71c25070","generation":1,"tenant":"default","requester":"ana","intent":"parked","expires_at":"2126-12-09T11:12:09.427125Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}},"summary":"Update customer where id is 2: set email to \"parked@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"seal":"931f0e82c136da982aef4c4a9551feef","digest":"df5021b2dd071ac6396dea17c1a869f1cd58035f65e9de0993c35b08240c9a43"}}');
INSERT INTO "sayso_audit" VALUES(15,'default','1a2d61990d52a92c4a2190677',1.79888832943001389505e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"half approved","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(16,'default','1a2d61990d52a92c4a2190677',1.79888832943299102782e+09,'reviewed','sayso','{"review":{"run_id":"1a2d61990d52a92c4a2190677","generation":1,"tenant":"default","requester":"ana","intent":"half approved","expires_at":"2126-12-09T11:12:09.432439Z","quorum":2,"requirements":[{"quorum":2,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]},"summary":"note(words=''half approved'', mail=[])","ruling":"confirm"}],"seal":"5c5dfb157d89b07c7b83b9a6c57392c0","digest":"73c2e40c8c809f93e699c0ac83df053be098863a1de1c6759b37cef61dec179b"}}');
INSERT INTO "sayso_audit" VALUES(17,'default','1a2d61990d52a92c4a2190677',1.79888832943500280373e+09,'decided','ana','{"through":"ana","verdict":"approve","digest":"73c2e40c8c809f93e699c0ac83df053be098863a1de1c6759b37cef61dec179b","reason":"Approved.","only":null}');
INSERT INTO "sayso_audit" VALUES(18,'default','1a2d61990e0432843f55bbc2e',1.79888832943999171258e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"uncertain effect","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(19,'default','1a2d61990e0432843f55bbc2e',1.79888832944300913804e+09,'reviewed','sayso','{"review":{"run_id":"1a2d61990e0432843f55bbc2e","generation":1,"tenant":"default","requester":"ana","intent":"uncertain effect","expires_at":"2126-12-09T11:12:09.442201Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]},"summary":"note(words=''uncertain effect'', mail=[''nowhere'', ''after''])","ruling":"confirm"}],"seal":"16345b451013e66f998bb568d32c3bf1","digest":"d288a64665ad22b17ede9a6b96233cda806ceabe2cc9ccd869aece68473411fb"}}');
INSERT INTO "sayso_audit" VALUES(20,'default','1a2d61990e0432843f55bbc2e',1.79888832944401502612e+09,'decided','ana','{"through":"ana","verdict":"approve","digest":"d288a64665ad22b17ede9a6b96233cda806ceabe2cc9ccd869aece68473411fb","reason":"Approved.","only":null}');
INSERT INTO "sayso_audit" VALUES(21,'default','1a2d61990e0432843f55bbc2e',1.7988883294519810677e+09,'executed','sayso','{"receipt":{"committed_at":"2027-01-02T11:12:09.451822Z","digest":"d288a64665ad22b17ede9a6b96233cda806ceabe2cc9ccd869aece68473411fb","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]}}');
INSERT INTO "sayso_audit" VALUES(22,'default','1a2d61990e0432843f55bbc2e',1.79888832945499873164e+09,'effect','sayso','{"id":"e1","name":"send","state":"uncertain"}');
INSERT INTO "sayso_audit" VALUES(23,'default','1a2d61990ff00dc1ec070ab45',1.79888832947101140026e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"approved","actions":["update_customer"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(24,'default','1a2d61990ff00dc1ec070ab45',1.79888832948098921775e+09,'reviewed','sayso','{"review":{"run_id":"1a2d61990ff00dc1ec070ab45","generation":1,"tenant":"default","requester":"ana","intent":"approved","expires_at":"2126-12-09T11:12:09.479936Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}},"summary":"Update customer where id is 3: set email to \"approved@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"seal":"11b8e2b6c4b446cf318416d24201b4b5","digest":"165b80f6aad4ba4793fd7ecb0f74809a26951cd51aec2a911ff1466043113af7"}}');
INSERT INTO "sayso_audit" VALUES(25,'default','1a2d619910b2a4322178e3f88',1.7988883294830009937e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"pending effect","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(26,'default','1a2d619910b2a4322178e3f88',1.79888832948601841933e+09,'reviewed','sayso','{"review":{"run_id":"1a2d619910b2a4322178e3f88","generation":1,"tenant":"default","requester":"ana","intent":"pending effect","expires_at":"2126-12-09T11:12:09.485282Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]},"summary":"note(words=''pending effect'', mail=[''pending''])","ruling":"confirm"}],"seal":"d8c8742054167d06da57a9b85536d10f","digest":"9a62f3720b90edf08464ee88135846509a5b3d1eef12fe66a0f566ea36289120"}}');
INSERT INTO "sayso_audit" VALUES(27,'default','1a2d61990ff00dc1ec070ab45',1.79888832955300664905e+09,'decided','ana','{"through":"ana","verdict":"approve","digest":"165b80f6aad4ba4793fd7ecb0f74809a26951cd51aec2a911ff1466043113af7","reason":"Approved.","only":null}');
INSERT INTO "sayso_audit" VALUES(28,'default','1a2d619910b2a4322178e3f88',1.79888832955598378183e+09,'decided','ana','{"through":"ana","verdict":"approve","digest":"9a62f3720b90edf08464ee88135846509a5b3d1eef12fe66a0f566ea36289120","reason":"Approved.","only":null}');
INSERT INTO "sayso_audit" VALUES(29,'default','1a2d619910b2a4322178e3f88',1.79888832955900144572e+09,'executed','sayso','{"receipt":{"committed_at":"2027-01-02T11:12:09.558008Z","digest":"9a62f3720b90edf08464ee88135846509a5b3d1eef12fe66a0f566ea36289120","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]}}');
INSERT INTO "sayso_audit" VALUES(30,'default','1a2d6199157c4af084bd9ed6b',1.79888832956000709528e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"unread","actions":[],"reason":null}');
INSERT INTO "sayso_audit" VALUES(31,'default','1a2d6199159f0cc950e9cb486',1.79888832956101298336e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"queued","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(32,'default','1a2d619915ad5749e9cc70bf7',1.79888832956201887135e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"claimed","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(33,'stopped',NULL,1.79888832956499600409e+09,'halted','app','{"agent":null,"reason":"Stored while halted."}');
CREATE TABLE sayso_audit_pruning (horizon double precision NOT NULL);
CREATE TABLE sayso_exchanges (
    tenant text NOT NULL,
    requester text NOT NULL,
    conversation text NOT NULL,
    run_id text NOT NULL,
    at double precision NOT NULL,
    exchange text NOT NULL,
    PRIMARY KEY (tenant, requester, conversation, run_id)
);
CREATE TABLE sayso_facts (
    tenant text NOT NULL,
    requester text NOT NULL,
    conversation text NOT NULL,
    facts text NOT NULL,
    updated_at double precision NOT NULL,
    PRIMARY KEY (tenant, requester, conversation)
);
CREATE TABLE sayso_halts (
    tenant text NOT NULL,
    agent text NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    halted_at double precision NOT NULL,
    restored_at double precision,
    PRIMARY KEY (tenant, agent)
);
INSERT INTO "sayso_halts" VALUES('stopped','','app','Stored while halted.',1.79888832956499600409e+09,NULL);
CREATE TABLE sayso_idempotency (
    id text PRIMARY KEY,
    fingerprint text NOT NULL,
    holder text NOT NULL,
    claimed_at double precision NOT NULL,
    status integer,
    answer text,
    CONSTRAINT sayso_idempotency_whole_answer CHECK ((status IS NULL) = (answer IS NULL))
);
CREATE TABLE sayso_notices (
    channel text NOT NULL,
    run_id text NOT NULL,
    generation integer NOT NULL,
    kind text NOT NULL CHECK (kind IN ('opened', 'expiring')),
    attempts integer NOT NULL DEFAULT 0,
    due_at double precision,
    expires_at double precision NOT NULL,
    PRIMARY KEY (channel, run_id, generation, kind)
);
CREATE TABLE sayso_plans (
    id text PRIMARY KEY,
    tenant text NOT NULL,
    agents text NOT NULL,
    created_at double precision NOT NULL,
    expires_at double precision NOT NULL,
    request text NOT NULL,
    work text NOT NULL
);
CREATE TABLE sayso_reputation (
    tenant text NOT NULL,
    agent text NOT NULL,
    action text NOT NULL,
    day integer NOT NULL,
    good integer NOT NULL,
    bad integer NOT NULL,
    PRIMARY KEY (tenant, agent, action, day)
);
CREATE TABLE sayso_runs (
    id text PRIMARY KEY,
    tenant text NOT NULL,
    requester text NOT NULL,
    agents text NOT NULL,
    key text,
    state text NOT NULL,
    stage text NOT NULL,
    version integer NOT NULL,
    generation integer NOT NULL DEFAULT 0,
    lapses integer NOT NULL DEFAULT 0,
    resends integer NOT NULL DEFAULT 0,
    waits_in text,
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
    CONSTRAINT sayso_runs_legal_state CHECK (CASE state
        WHEN 'queued' THEN stage IN ('propose', 'resolve') AND waits_in <> 'retention'
        WHEN 'parked' THEN stage = 'review' AND waits_in = 'review' AND review IS NOT NULL
        WHEN 'approved' THEN stage = 'execute' AND waits_in <> 'retention'
        WHEN 'executed' THEN stage IN ('execute', 'deliver')
        ELSE state IN ('answered', 'cancelled', 'failed') AND waits_in = 'retention' END),
    CONSTRAINT sayso_runs_never_forgotten CHECK (
        due_at + length(waits_in) IS NOT NULL OR state NOT IN ('queued', 'parked', 'approved'))
);
INSERT INTO "sayso_runs" VALUES('1a2d6199097e776e89cea63d4','default','ana','',NULL,'answered','propose',3,0,0,0,'retention',1.79888832937598085398e+09,'1a2d6199097e40b7d6e08f07f',1.79888832936700868601e+09,1.79888832937598085398e+09,NULL,'{"submission":{"intent":"answered"},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"answered"}','{"turns":1}',NULL,'{"result":{"text":"Hello."}}','["phase",1798888329.3670676,{"state":"queued","stage":"propose"}]
["turn",1798888329.3732884,{"turn":1}]
["text",1798888329.3738194,{"text":"Hello."}]
["end",1798888329.3747253,{"state":"answered","code":null}]
');
INSERT INTO "sayso_runs" VALUES('1a2d61990a2276849d124ec67','default','ana','','9843967b9733137e5a6d5ea9a2226059','failed','resolve',3,0,0,0,'retention',1798888329.38101,'1a2d61990a29b5aa431239790',1.79888832937799239162e+09,1798888329.38101,NULL,'{"submission":{"intent":"failed","actions":[{"name":"note","arguments":{"words":"failed"}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"failed","fingerprint":"bb179ec0d587598af0783f3c11cb8cb3"}','{"batch":[{"name":"note","arguments":{"words":"failed"}}],"now":1798888329.380328}',NULL,'{"error":{"code":"denied","stage":"resolve","message":"Policy denied note: Never."}}','["phase",1798888329.3781195,{"state":"queued","stage":"resolve"}]
["end",1798888329.3806634,{"state":"failed","code":"denied"}]
');
INSERT INTO "sayso_runs" VALUES('1a2d61990a67b667547e53641','default','ana','','0acff655128bf5790623594234f33659','cancelled','review',4,1,0,0,'retention',1.7988883293929994106e+09,'1a2d61990a7511b4ac3bc2807',1.7988883293829813003e+09,1.7988883293929994106e+09,1.79888832938972139359e+09,'{"submission":{"intent":"cancelled","actions":[{"name":"note","arguments":{"words":"cancelled"}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"cancelled","fingerprint":"a9071f4440bef805384ca6a60920506e"}','{"batch":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]}}],"facts":{},"now":1798888329.3882053,"basis":"a04e8507da27ddd535f39bc8a8f37a7c"}','{"run_id":"1a2d61990a67b667547e53641","generation":1,"tenant":"default","requester":"ana","intent":"cancelled","expires_at":"2126-12-09T11:12:09.388628Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]},"summary":"note(words=''cancelled'', mail=[])","ruling":"confirm"}],"seal":"bd24a9fbbcdf0d7b36d150f348fcda42","digest":"a8b60815c092652d0689aed9a8626eb9e1b34ddacca958815cce51fb26e8118d"}','{"error":{"code":"rejected","stage":"review","message":"ana rejected it: No."}}','["phase",1798888329.3828712,{"state":"queued","stage":"resolve"}]
["phase",1798888329.389728,{"state":"parked","stage":"review"}]
["review",1798888329.389732,{"digest":"a8b60815c092652d0689aed9a8626eb9e1b34ddacca958815cce51fb26e8118d","quorum":1}]
["end",1798888329.3930547,{"state":"cancelled","code":"rejected"}]
');
INSERT INTO "sayso_runs" VALUES('1a2d61990b28258632f937c2d','default','ana','','4b79789f0aaeea5643ba4a3542dfb399','executed','execute',5,1,0,0,'retention',1.79888832941899013523e+09,'1a2d61990b26e4bdf833ae831',1.79888832939400529868e+09,1.79888832941899013523e+09,1.79888832940685105326e+09,'{"submission":{"intent":"executed","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"executed","fingerprint":"bf4414d432012c9c1c420332d30ed1dd"}','{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"facts":{},"now":1798888329.4040477,"basis":"d149efd5f9f7616918ddfa8109411a35","inverse":{"version":1,"steps":[{"table":"customer","from":{"id":1,"email":"executed@shop.example","tax_id":"T1"},"to":{"id":1,"email":"one@shop.example","tax_id":"T1"},"follows":false,"counted":false}]}}','{"run_id":"1a2d61990b28258632f937c2d","generation":1,"tenant":"default","requester":"ana","intent":"executed","expires_at":"2126-12-09T11:12:09.406703Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}},"summary":"Update customer where id is 1: set email to \"executed@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}],"seal":"e77907566de9fffcce2f72ded738f2c9","digest":"7585a0ad43ef269a1dc59b075c716bcf2b690bc3dabc26c8b2594fa473f16b6d"}','{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]}},"approval":{"name":"ana","at":"2027-01-02T11:12:09.415044Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T11:12:09.418268Z","digest":"7585a0ad43ef269a1dc59b075c716bcf2b690bc3dabc26c8b2594fa473f16b6d","approvers":["ana"],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}]}}}','["phase",1798888329.3946412,{"state":"queued","stage":"resolve"}]
["phase",1798888329.4068563,{"state":"parked","stage":"review"}]
["review",1798888329.4068594,{"digest":"7585a0ad43ef269a1dc59b075c716bcf2b690bc3dabc26c8b2594fa473f16b6d","quorum":1}]
["phase",1798888329.415356,{"state":"approved","stage":"execute"}]
["end",1798888329.4186704,{"state":"executed","code":null}]
');
INSERT INTO "sayso_runs" VALUES('1a2d61990d05bf52c71c25070','default','ana','','a9542d254b33b03021845f76d60e0d5f','parked','review',3,1,0,0,'review',4.9524883294271249772e+09,'1a2d61990d08caed34d1d4802',1.79888832942401909829e+09,1.7988883294280023575e+09,1.79888832942725753784e+09,'{"submission":{"intent":"parked","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"parked","fingerprint":"a219080a790a1f502561d7f798bbc652"}','{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}}}],"facts":{},"now":1798888329.4261236,"basis":"3ab14476edabbdea49185eeef125f01d","preview":{"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"pins":{"version":1,"rows":[{"table":"customer","key":[2],"columns":{"id":"1909cb5b79687b359b54284a","email":"4b15aee361f83e587e7a511d","tax_id":"b696b0ffc22bfcca194ef82f"},"users":["a1","c1"],"late":false}],"targets":{"a1":[{"key":[2],"slot":"[\"a1\", \"customer\", [2]]"}]},"effects":{"[\"a1\", \"customer\", [2]]":{"id":"c1","action":"a1","op":"update","table":"customer","row":"customer 2","columns":{"email":["494691343c4d56865e318edf","353b4053706f6746f0d5967d"]},"counted":[]}}}}}','{"run_id":"1a2d61990d05bf52c71c25070","generation":1,"tenant":"default","requester":"ana","intent":"parked","expires_at":"2126-12-09T11:12:09.427125Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}},"summary":"Update customer where id is 2: set email to \"parked@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"seal":"931f0e82c136da982aef4c4a9551feef","digest":"df5021b2dd071ac6396dea17c1a869f1cd58035f65e9de0993c35b08240c9a43"}',NULL,'["phase",1798888329.4247625,{"state":"queued","stage":"resolve"}]
["phase",1798888329.4272637,{"state":"parked","stage":"review"}]
["review",1798888329.4272668,{"digest":"df5021b2dd071ac6396dea17c1a869f1cd58035f65e9de0993c35b08240c9a43","quorum":1}]
');
INSERT INTO "sayso_runs" VALUES('1a2d61990d52a92c4a2190677','default','ana','','6c563b6b6f7996f196d43d4545161c85','parked','review',4,1,0,0,'review',4.95248832943243885024e+09,'1a2d61990d6fd641b03b3e9ff',1.79888832943001389505e+09,1.79888832943500280373e+09,1.79888832943251252179e+09,'{"submission":{"intent":"half approved","actions":[{"name":"note","arguments":{"words":"half approved"}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"half approved","fingerprint":"19eb4b3c562953038e59560189cfb3b2"}','{"batch":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]}}],"facts":{},"now":1798888329.4322975,"basis":"96e3edbd1f3a69b2614b7c7658d20d35"}','{"run_id":"1a2d61990d52a92c4a2190677","generation":1,"tenant":"default","requester":"ana","intent":"half approved","expires_at":"2126-12-09T11:12:09.432439Z","quorum":2,"requirements":[{"quorum":2,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]},"summary":"note(words=''half approved'', mail=[])","ruling":"confirm"}],"seal":"5c5dfb157d89b07c7b83b9a6c57392c0","digest":"73c2e40c8c809f93e699c0ac83df053be098863a1de1c6759b37cef61dec179b"}','{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]}},"approval":{"name":"ana","at":"2027-01-02T11:12:09.435035Z","reason":"Approved."}}]}','["phase",1798888329.4299612,{"state":"queued","stage":"resolve"}]
["phase",1798888329.432517,{"state":"parked","stage":"review"}]
["review",1798888329.43252,{"digest":"73c2e40c8c809f93e699c0ac83df053be098863a1de1c6759b37cef61dec179b","quorum":2}]
["review",1798888329.4350567,{"digest":"73c2e40c8c809f93e699c0ac83df053be098863a1de1c6759b37cef61dec179b","quorum":2,"approvals":1}]
');
INSERT INTO "sayso_runs" VALUES('1a2d61990e0432843f55bbc2e','default','ana','','7d32eea68ed153a2c132a92a01e397e5','executed','deliver',7,1,0,0,'settlement',1.79888832945499873164e+09,'1a2d61990e0e3be5dfde3acc3',1.79888832943999171258e+09,1.79888832945499873164e+09,1.79888832944226908679e+09,'{"submission":{"intent":"uncertain effect","actions":[{"name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"uncertain effect","fingerprint":"c2e2e59dd02c2107c132b8ba9573e3b2"}','{"batch":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}],"facts":{},"now":1798888329.442062,"basis":"f7840aa3a6306848020b072b7075f0ec","irreversible":"note has no preview, so its writes were not recorded.","effects":[{"id":"e1","name":"tests.stored.app:send","arguments":{"to":"nowhere"}},{"id":"e2","name":"tests.stored.app:send","arguments":{"to":"after"}}]}','{"run_id":"1a2d61990e0432843f55bbc2e","generation":1,"tenant":"default","requester":"ana","intent":"uncertain effect","expires_at":"2126-12-09T11:12:09.442201Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]},"summary":"note(words=''uncertain effect'', mail=[''nowhere'', ''after''])","ruling":"confirm"}],"seal":"16345b451013e66f998bb568d32c3bf1","digest":"d288a64665ad22b17ede9a6b96233cda806ceabe2cc9ccd869aece68473411fb"}','{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]}},"approval":{"name":"ana","at":"2027-01-02T11:12:09.444043Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T11:12:09.451822Z","digest":"d288a64665ad22b17ede9a6b96233cda806ceabe2cc9ccd869aece68473411fb","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]}},"effects":[{"id":"e1","name":"send","arguments":{"to":"nowhere"},"state":"uncertain","attempts":1},{"id":"e2","name":"send","arguments":{"to":"after"}}]}','["phase",1798888329.440209,{"state":"queued","stage":"resolve"}]
["phase",1798888329.4422736,{"state":"parked","stage":"review"}]
["review",1798888329.4422765,{"digest":"d288a64665ad22b17ede9a6b96233cda806ceabe2cc9ccd869aece68473411fb","quorum":1}]
["phase",1798888329.4440675,{"state":"approved","stage":"execute"}]
["end",1798888329.4518666,{"state":"executed","code":null}]
');
INSERT INTO "sayso_runs" VALUES('1a2d61990ff00dc1ec070ab45','default','ana','','0a010703b9cc2301e160506918ee29b8','approved','execute',4,1,0,0,'execute',1.79888833055300664904e+09,'1a2d61991515fe72d4e860059',1.79888832947101140026e+09,1.79888832955300664905e+09,1.79888832948006606102e+09,'{"submission":{"intent":"approved","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"approved","fingerprint":"54a2af545794e214045636a034a3928e"}','{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}}}],"facts":{},"now":1798888329.4781022,"basis":"af90bb03e51e9bd02d2873e31a59a878","preview":{"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"pins":{"version":1,"rows":[{"table":"customer","key":[3],"columns":{"id":"e86a72e63119f57e39272c77","email":"be6368ff2274bbc8f2179f0d","tax_id":"c73d6b91a6822fb9ffdf0afe"},"users":["a1","c1"],"late":false}],"targets":{"a1":[{"key":[3],"slot":"[\"a1\", \"customer\", [3]]"}]},"effects":{"[\"a1\", \"customer\", [3]]":{"id":"c1","action":"a1","op":"update","table":"customer","row":"customer 3","columns":{"email":["045ae118513d032cfdbba0af","a345f6d586a3302f7b978268"]},"counted":[]}}}}}','{"run_id":"1a2d61990ff00dc1ec070ab45","generation":1,"tenant":"default","requester":"ana","intent":"approved","expires_at":"2126-12-09T11:12:09.479936Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}},"summary":"Update customer where id is 3: set email to \"approved@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"seal":"11b8e2b6c4b446cf318416d24201b4b5","digest":"165b80f6aad4ba4793fd7ecb0f74809a26951cd51aec2a911ff1466043113af7"}','{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]}},"approval":{"name":"ana","at":"2027-01-02T11:12:09.553067Z","reason":"Approved."}}]}','["phase",1798888329.4711962,{"state":"queued","stage":"resolve"}]
["phase",1798888329.480071,{"state":"parked","stage":"review"}]
["review",1798888329.4800742,{"digest":"165b80f6aad4ba4793fd7ecb0f74809a26951cd51aec2a911ff1466043113af7","quorum":1}]
["phase",1798888329.5531108,{"state":"approved","stage":"execute"}]
');
INSERT INTO "sayso_runs" VALUES('1a2d619910b2a4322178e3f88','default','ana','','48f6850088e499452efd419079a2bf2b','executed','deliver',6,1,0,0,'execute',1.79888833055900144572e+09,'1a2d6199157374514ce9f6a6d',1.7988883294830009937e+09,1.79888832955900144572e+09,1.79888832948535275463e+09,'{"submission":{"intent":"pending effect","actions":[{"name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"pending effect","fingerprint":"883eea80a290d29a9b8cc388317b1a75"}','{"batch":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}],"facts":{},"now":1798888329.4851518,"basis":"29f091844f2f695aa2848bd89ca8f9de","irreversible":"note has no preview, so its writes were not recorded.","effects":[{"id":"e1","name":"tests.stored.app:send","arguments":{"to":"pending"}}]}','{"run_id":"1a2d619910b2a4322178e3f88","generation":1,"tenant":"default","requester":"ana","intent":"pending effect","expires_at":"2126-12-09T11:12:09.485282Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]},"summary":"note(words=''pending effect'', mail=[''pending''])","ruling":"confirm"}],"seal":"d8c8742054167d06da57a9b85536d10f","digest":"9a62f3720b90edf08464ee88135846509a5b3d1eef12fe66a0f566ea36289120"}','{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]}},"approval":{"name":"ana","at":"2027-01-02T11:12:09.555049Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T11:12:09.558008Z","digest":"9a62f3720b90edf08464ee88135846509a5b3d1eef12fe66a0f566ea36289120","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]}},"effects":[{"id":"e1","name":"send","arguments":{"to":"pending"}}]}','["phase",1798888329.4831252,{"state":"queued","stage":"resolve"}]
["phase",1798888329.485357,{"state":"parked","stage":"review"}]
["review",1798888329.48536,{"digest":"9a62f3720b90edf08464ee88135846509a5b3d1eef12fe66a0f566ea36289120","quorum":1}]
["phase",1798888329.555071,{"state":"approved","stage":"execute"}]
["end",1798888329.5580614,{"state":"executed","code":null}]
');
INSERT INTO "sayso_runs" VALUES('1a2d6199157c4af084bd9ed6b','default','ana','',NULL,'queued','propose',1,0,0,0,'propose',1.79888833056000709527e+09,'1a2d6199158f344bf94095cf4',1.79888832956000709528e+09,1.79888832956000709528e+09,NULL,'{"submission":{"intent":"unread"},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"unread"}','{}',NULL,NULL,'["phase",1798888329.5599132,{"state":"queued","stage":"propose"}]
');
INSERT INTO "sayso_runs" VALUES('1a2d6199159f0cc950e9cb486','default','ana','','4bb957cb2c76478435b6aa2c18adfb38','queued','resolve',1,0,0,0,'resolve',1.79888833056101298327e+09,'1a2d6199159014f19bb1809ad',1.79888832956101298336e+09,1.79888832956101298336e+09,NULL,'{"submission":{"intent":"queued","actions":[{"name":"note","arguments":{"words":"queued"}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"queued","fingerprint":"b68dcf5630fdc341fa92720ab6dc023e"}','{"batch":[{"name":"note","arguments":{"words":"queued"}}]}',NULL,NULL,'["phase",1798888329.561526,{"state":"queued","stage":"resolve"}]
');
INSERT INTO "sayso_runs" VALUES('1a2d619915ad5749e9cc70bf7','default','ana','','2f55b2ddfd8d909f95419dc16002cd45','queued','resolve',2,0,0,0,'claim',1.79888833056298446657e+09,'1a2d619915a1dc8e50f7c0658',1.79888832956201887135e+09,1.79888832956201887135e+09,NULL,'{"submission":{"intent":"claimed","actions":[{"name":"note","arguments":{"words":"claimed"}}]},"principal":{"name":"ana","scopes":["agents:revoke","agents:execute","agents:restore","agents:read","agents:act_as","agents:simulate","agents:submit","agents:approve"]},"shown_intent":"claimed","fingerprint":"e47db9103a284ef6793fa930ae2c6eb3"}','{"batch":[{"name":"note","arguments":{"words":"claimed"}}]}',NULL,NULL,'["phase",1798888329.5625675,{"state":"queued","stage":"resolve"}]
');
CREATE TABLE sayso_secrets (name text PRIMARY KEY, value text NOT NULL);
INSERT INTO "sayso_secrets" VALUES('fingerprints','d1d6d0344b29f4fa175dd5eeb685b8be525d916d952f9e9c6ba22c368e255f83');
CREATE TABLE sayso_sessions (
    id text PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('cookie', 'link')),
    token_id text NOT NULL REFERENCES sayso_tokens (id),
    expires_at double precision NOT NULL
);
CREATE TABLE sayso_spending (
    tenant text NOT NULL,
    agent text NOT NULL,
    length double precision NOT NULL,
    ends_at double precision NOT NULL,
    runs bigint NOT NULL DEFAULT 0,
    tokens bigint NOT NULL DEFAULT 0,
    cost double precision NOT NULL DEFAULT 0,
    changed bigint NOT NULL DEFAULT 0,
    calls integer NOT NULL DEFAULT 0,
    called_at double precision NOT NULL DEFAULT 0,
    peak_tokens bigint,
    peak_cost double precision,
    PRIMARY KEY (tenant, agent, length)
);
CREATE TABLE sayso_tokens (
    id text PRIMARY KEY,
    tenant text NOT NULL,
    name text NOT NULL,
    principal text NOT NULL,
    public_key text NOT NULL,
    parent_id text REFERENCES sayso_tokens (id),
    created_at double precision NOT NULL,
    expires_at double precision,
    revoked_at double precision
);
CREATE UNIQUE INDEX sayso_runs_key ON sayso_runs (key) WHERE key IS NOT NULL;
CREATE INDEX sayso_runs_due ON sayso_runs (waits_in, due_at) WHERE waits_in IS NOT NULL;
CREATE INDEX sayso_runs_listing ON sayso_runs (tenant, state, id);
CREATE INDEX sayso_runs_inbox ON sayso_runs (tenant, due_at, id) WHERE state = 'parked';
CREATE INDEX sayso_runs_parked ON sayso_runs (parked_at, id) WHERE state = 'parked';
CREATE INDEX sayso_tokens_parent ON sayso_tokens (parent_id);
CREATE INDEX sayso_tokens_name ON sayso_tokens (tenant, name);
CREATE INDEX sayso_facts_age ON sayso_facts (updated_at);
CREATE INDEX sayso_audit_run ON sayso_audit (run_id);
CREATE INDEX sayso_audit_tenant ON sayso_audit (tenant, id);
CREATE TRIGGER sayso_audit_append_only BEFORE UPDATE ON sayso_audit
    BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
CREATE INDEX sayso_idempotency_age ON sayso_idempotency (claimed_at);
CREATE INDEX sayso_sessions_expiry ON sayso_sessions (expires_at);
CREATE INDEX sayso_plans_expiry ON sayso_plans (expires_at);
CREATE INDEX sayso_notices_due ON sayso_notices (channel, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX sayso_notices_expiry ON sayso_notices (expires_at);
CREATE INDEX sayso_tokens_grants ON sayso_tokens (tenant, expires_at)
    WHERE parent_id IS NOT NULL AND revoked_at IS NULL;
CREATE TRIGGER sayso_audit_kept BEFORE DELETE ON sayso_audit WHEN NOT EXISTS (SELECT 1 FROM sayso_audit_pruning WHERE OLD.at < horizon)
    BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
CREATE INDEX sayso_exchanges_age ON sayso_exchanges (at);
CREATE INDEX sayso_exchanges_recent ON sayso_exchanges (tenant, at);
COMMIT;
