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
INSERT INTO "sayso_audit" VALUES(1,'default','1a2d5d09124a7c66b6d4933db',1.79888354538100814824e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"answered","actions":[],"reason":null}');
INSERT INTO "sayso_audit" VALUES(2,'default','1a2d5d09124a7c66b6d4933db',1.79888354539199161533e+09,'answered','sayso','{"records":0}');
INSERT INTO "sayso_audit" VALUES(3,'default','1a2d5d09132b36d0a8528a278',1.79888354539400339123e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"failed","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(4,'default','1a2d5d09132b36d0a8528a278',1.79888354539798641209e+09,'failed','sayso','{"error":{"code":"denied","stage":"resolve","message":"Policy denied note: Never."}}');
INSERT INTO "sayso_audit" VALUES(5,'default','1a2d5d09138908c915b03d39e',1.79888354539999818803e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"cancelled","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(6,'default','1a2d5d09138908c915b03d39e',1.79888354540398120876e+09,'reviewed','sayso','{"review":{"run_id":"1a2d5d09138908c915b03d39e","generation":1,"tenant":"default","requester":"ana","intent":"cancelled","expires_at":"2126-12-09T09:52:25.401480Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]},"summary":"note(words=''cancelled'', mail=[])","ruling":"confirm"}],"seal":"2664e490d8fa9aaf14ae8f2c850f10b8","digest":"00e69068e18cbeef703665852f1ed6e42a0165b6007f8bf8fa62b49e66bf21dc"}}');
INSERT INTO "sayso_audit" VALUES(7,'default','1a2d5d09138908c915b03d39e',1.79888354541601085665e+09,'decided','ana','{"through":"ana","verdict":"reject","digest":"00e69068e18cbeef703665852f1ed6e42a0165b6007f8bf8fa62b49e66bf21dc","reason":"No.","only":null}');
INSERT INTO "sayso_audit" VALUES(8,'default','1a2d5d09138908c915b03d39e',1.79888354541601085665e+09,'cancelled','ana','{"error":{"code":"rejected","stage":"review","message":"ana rejected it: No."}}');
INSERT INTO "sayso_audit" VALUES(9,'default','1a2d5d0914d0eb3b37a2aa013',1.79888354542200565333e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"executed","actions":["update_customer"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(10,'default','1a2d5d0914d0eb3b37a2aa013',1.7988835454409956932e+09,'reviewed','sayso','{"review":{"run_id":"1a2d5d0914d0eb3b37a2aa013","generation":1,"tenant":"default","requester":"ana","intent":"executed","expires_at":"2126-12-09T09:52:25.433605Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}},"summary":"Update customer where id is 1: set email to \"executed@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}],"seal":"1852f5ccc7118b6324a864bbb59deca3","digest":"e6f66e4ecc6c8d133d0cefbbfa50f25c6cf40feedc0a7fa52b0e3005a8218cd6"}}');
INSERT INTO "sayso_audit" VALUES(11,'default','1a2d5d0914d0eb3b37a2aa013',1.79888354544300746919e+09,'decided','ana','{"through":"ana","verdict":"approve","digest":"e6f66e4ecc6c8d133d0cefbbfa50f25c6cf40feedc0a7fa52b0e3005a8218cd6","reason":"Approved.","only":null}');
INSERT INTO "sayso_audit" VALUES(12,'default','1a2d5d0914d0eb3b37a2aa013',1.79888354544699049001e+09,'executed','sayso','{"receipt":{"committed_at":"2027-01-02T09:52:25.445897Z","digest":"e6f66e4ecc6c8d133d0cefbbfa50f25c6cf40feedc0a7fa52b0e3005a8218cd6","approvers":["ana"],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}]}}');
INSERT INTO "sayso_audit" VALUES(13,'default','1a2d5d09169da1b2c9c806de9',1.79888354544900202752e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"parked","actions":["update_customer"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(14,'default','1a2d5d09169da1b2c9c806de9',1.79888354545201969146e+09,'reviewed','sayso','{"review":{"run_id":"1a2d5d09169da1b2c9c806de9","generation":1,"tenant":"default","requester":"ana","intent":"parked","expires_at":"2126-12-09T09:52:25.451012Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}},"summary":"Update customer where id is 2: set email to \"parked@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"seal":"188af30a1fd022948402bf3d941791fe","digest":"58e7cd9bbc30e3495b65789ba0e23d39be1237bc7739e0fb2a04599d5368796d"}}');
INSERT INTO "sayso_audit" VALUES(15,'default','1a2d5d0916ee7228f192ea305',1.79888354545399093624e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"half approved","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(16,'default','1a2d5d0916ee7228f192ea305',1.79888354545600271227e+09,'reviewed','sayso','{"review":{"run_id":"1a2d5d0916ee7228f192ea305","generation":1,"tenant":"default","requester":"ana","intent":"half approved","expires_at":"2126-12-09T09:52:25.455250Z","quorum":2,"requirements":[{"quorum":2,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]},"summary":"note(words=''half approved'', mail=[])","ruling":"confirm"}],"seal":"3fef3ed0ef26b00b949e48f39f0e4fb2","digest":"9ce10b38e866639c1bb8d764e52baa62faee0f646ce33764c533dcdaa0863311"}}');
INSERT INTO "sayso_audit" VALUES(17,'default','1a2d5d0916ee7228f192ea305',1.79888354545801424982e+09,'decided','ana','{"through":"ana","verdict":"approve","digest":"9ce10b38e866639c1bb8d764e52baa62faee0f646ce33764c533dcdaa0863311","reason":"Approved.","only":null}');
INSERT INTO "sayso_audit" VALUES(18,'default','1a2d5d0917344918fac392ad9',1.79888354545897984505e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"uncertain effect","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(19,'default','1a2d5d0917344918fac392ad9',1.79888354546199750894e+09,'reviewed','sayso','{"review":{"run_id":"1a2d5d0917344918fac392ad9","generation":1,"tenant":"default","requester":"ana","intent":"uncertain effect","expires_at":"2126-12-09T09:52:25.461239Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]},"summary":"note(words=''uncertain effect'', mail=[''nowhere'', ''after''])","ruling":"confirm"}],"seal":"5b38f7dcde5c8537892c7ff867b86871","digest":"8f352fbfa73da4188c98513307f43a42b673807d0367609c82bdbee0ed6d425d"}}');
INSERT INTO "sayso_audit" VALUES(20,'default','1a2d5d0917344918fac392ad9',1.79888354546400904658e+09,'decided','ana','{"through":"ana","verdict":"approve","digest":"8f352fbfa73da4188c98513307f43a42b673807d0367609c82bdbee0ed6d425d","reason":"Approved.","only":null}');
INSERT INTO "sayso_audit" VALUES(21,'default','1a2d5d0917344918fac392ad9',1.7988835454689979553e+09,'executed','sayso','{"receipt":{"committed_at":"2027-01-02T09:52:25.467323Z","digest":"8f352fbfa73da4188c98513307f43a42b673807d0367609c82bdbee0ed6d425d","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]}}');
INSERT INTO "sayso_audit" VALUES(22,'default','1a2d5d0917344918fac392ad9',1.79888354547398686411e+09,'effect','sayso','{"id":"e1","name":"send","state":"uncertain"}');
INSERT INTO "sayso_audit" VALUES(23,'default','1a2d5d091968ecbceed26e360',1.79888354549398279185e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"approved","actions":["update_customer"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(24,'default','1a2d5d091968ecbceed26e360',1.79888354550001764299e+09,'reviewed','sayso','{"review":{"run_id":"1a2d5d091968ecbceed26e360","generation":1,"tenant":"default","requester":"ana","intent":"approved","expires_at":"2126-12-09T09:52:25.497293Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}},"summary":"Update customer where id is 3: set email to \"approved@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"seal":"d01e239923cf4a975c66fc9256e5c34b","digest":"7245a0678fc8c17ea43a90eeef6b286abadbc419982a06eaff778235c396c6c9"}}');
INSERT INTO "sayso_audit" VALUES(25,'default','1a2d5d0919e1a1308445bc141',1.79888354550198912617e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"pending effect","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(26,'default','1a2d5d0919e1a1308445bc141',1.79888354550601243979e+09,'reviewed','sayso','{"review":{"run_id":"1a2d5d0919e1a1308445bc141","generation":1,"tenant":"default","requester":"ana","intent":"pending effect","expires_at":"2126-12-09T09:52:25.503682Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]},"summary":"note(words=''pending effect'', mail=[''pending''])","ruling":"confirm"}],"seal":"8efa2a4597179bd22fe2f690e0a60107","digest":"3a5cd286af772031ba5c681248256b683098d081f1d5d2ee49438638f8ae5f51"}}');
INSERT INTO "sayso_audit" VALUES(27,'default','1a2d5d091968ecbceed26e360',1.79888354557199478152e+09,'decided','ana','{"through":"ana","verdict":"approve","digest":"7245a0678fc8c17ea43a90eeef6b286abadbc419982a06eaff778235c396c6c9","reason":"Approved.","only":null}');
INSERT INTO "sayso_audit" VALUES(28,'default','1a2d5d0919e1a1308445bc141',1.79888354557501220706e+09,'decided','ana','{"through":"ana","verdict":"approve","digest":"3a5cd286af772031ba5c681248256b683098d081f1d5d2ee49438638f8ae5f51","reason":"Approved.","only":null}');
INSERT INTO "sayso_audit" VALUES(29,'default','1a2d5d0919e1a1308445bc141',1.79888354557798957819e+09,'executed','sayso','{"receipt":{"committed_at":"2027-01-02T09:52:25.577153Z","digest":"3a5cd286af772031ba5c681248256b683098d081f1d5d2ee49438638f8ae5f51","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]}}');
INSERT INTO "sayso_audit" VALUES(30,'default','1a2d5d091eb4d3abff93a3be1',1.79888354557899522775e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"unread","actions":[],"reason":null}');
INSERT INTO "sayso_audit" VALUES(31,'default','1a2d5d091ec74c41caff7df2f',1.79888354558100700382e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"queued","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(32,'default','1a2d5d091edd9f61143c6b065',1.79888354558100700382e+09,'submitted','ana','{"through":"ana","agent":null,"intent":"claimed","actions":["note"],"reason":null}');
INSERT INTO "sayso_audit" VALUES(33,'stopped',NULL,1.79888354558301877977e+09,'halted','app','{"agent":null,"reason":"Stored while halted."}');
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
INSERT INTO "sayso_halts" VALUES('stopped','','app','Stored while halted.',1.79888354558301877977e+09,NULL);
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
INSERT INTO "sayso_runs" VALUES('1a2d5d09124a7c66b6d4933db','default','ana','',NULL,'answered','propose',3,0,0,0,'retention',1.79888354539199161533e+09,'1a2d5d09124eca23354eff02f',1.79888354538000226016e+09,1.79888354539199161533e+09,NULL,'{"submission":{"intent":"answered"},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"answered"}','{"turns":1}',NULL,'{"result":{"text":"Hello."}}','["phase",1798883545.3802898,{"state":"queued","stage":"propose"}]
["turn",1798883545.3893783,{"turn":1}]
["text",1798883545.389862,{"text":"Hello."}]
["end",1798883545.390881,{"state":"answered","code":null}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d09132b36d0a8528a278','default','ana','','9843967b9733137e5a6d5ea9a2226059','failed','resolve',3,0,0,0,'retention',1.79888354539798641209e+09,'1a2d5d091322149ecd1113946',1.79888354539400339123e+09,1.79888354539798641209e+09,NULL,'{"submission":{"intent":"failed","actions":[{"name":"note","arguments":{"words":"failed"}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"failed","fingerprint":"bb179ec0d587598af0783f3c11cb8cb3"}','{"batch":[{"name":"note","arguments":{"words":"failed"}}],"now":1798883545.3971708}',NULL,'{"error":{"code":"denied","stage":"resolve","message":"Policy denied note: Never."}}','["phase",1798883545.3946438,{"state":"queued","stage":"resolve"}]
["end",1798883545.3975124,{"state":"failed","code":"denied"}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d09138908c915b03d39e','default','ana','','0acff655128bf5790623594234f33659','cancelled','review',4,1,0,0,'retention',1.79888354541601085665e+09,'1a2d5d091386d078bcb40c07f',1.79888354539999818803e+09,1.79888354541601085665e+09,1.79888354540237212176e+09,'{"submission":{"intent":"cancelled","actions":[{"name":"note","arguments":{"words":"cancelled"}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"cancelled","fingerprint":"a9071f4440bef805384ca6a60920506e"}','{"batch":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]}}],"facts":{},"now":1798883545.4011147,"basis":"b7b52efb60d3860289f22578af1ced18"}','{"run_id":"1a2d5d09138908c915b03d39e","generation":1,"tenant":"default","requester":"ana","intent":"cancelled","expires_at":"2126-12-09T09:52:25.401480Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"cancelled","mail":[]},"summary":"note(words=''cancelled'', mail=[])","ruling":"confirm"}],"seal":"2664e490d8fa9aaf14ae8f2c850f10b8","digest":"00e69068e18cbeef703665852f1ed6e42a0165b6007f8bf8fa62b49e66bf21dc"}','{"error":{"code":"rejected","stage":"review","message":"ana rejected it: No."}}','["phase",1798883545.4000514,{"state":"queued","stage":"resolve"}]
["phase",1798883545.4023783,{"state":"parked","stage":"review"}]
["review",1798883545.402382,{"digest":"00e69068e18cbeef703665852f1ed6e42a0165b6007f8bf8fa62b49e66bf21dc","quorum":1}]
["end",1798883545.413139,{"state":"cancelled","code":"rejected"}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d0914d0eb3b37a2aa013','default','ana','','4b79789f0aaeea5643ba4a3542dfb399','executed','execute',5,1,0,0,'retention',1.79888354544699049001e+09,'1a2d5d0914ea4536d99d748e4',1.79888354542200565333e+09,1.79888354544699049001e+09,1.79888354543392825122e+09,'{"submission":{"intent":"executed","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"executed","fingerprint":"bf4414d432012c9c1c420332d30ed1dd"}','{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"facts":{},"now":1798883545.426617,"basis":"93cbe70d72b40a45664981437fa404f0","inverse":{"version":1,"steps":[{"table":"customer","from":{"id":1,"email":"executed@shop.example","tax_id":"T1"},"to":{"id":1,"email":"one@shop.example","tax_id":"T1"},"follows":false,"counted":false}]}}','{"run_id":"1a2d5d0914d0eb3b37a2aa013","generation":1,"tenant":"default","requester":"ana","intent":"executed","expires_at":"2126-12-09T09:52:25.433605Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}},"summary":"Update customer where id is 1: set email to \"executed@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}],"seal":"1852f5ccc7118b6324a864bbb59deca3","digest":"e6f66e4ecc6c8d133d0cefbbfa50f25c6cf40feedc0a7fa52b0e3005a8218cd6"}','{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]}},"approval":{"name":"ana","at":"2027-01-02T09:52:25.443042Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T09:52:25.445897Z","digest":"e6f66e4ecc6c8d133d0cefbbfa50f25c6cf40feedc0a7fa52b0e3005a8218cd6","approvers":["ana"],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":1}],"set":{"email":"executed@shop.example"}}}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":1},"label":"one@shop.example","before":{"email":"one@shop.example"},"after":{"email":"executed@shop.example"}}]}}}','["phase",1798883545.4211016,{"state":"queued","stage":"resolve"}]
["phase",1798883545.4339333,{"state":"parked","stage":"review"}]
["review",1798883545.4339375,{"digest":"e6f66e4ecc6c8d133d0cefbbfa50f25c6cf40feedc0a7fa52b0e3005a8218cd6","quorum":1}]
["phase",1798883545.443333,{"state":"approved","stage":"execute"}]
["end",1798883545.446217,{"state":"executed","code":null}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d09169da1b2c9c806de9','default','ana','','a9542d254b33b03021845f76d60e0d5f','parked','review',3,1,0,0,'review',4.95248354545101165773e+09,'1a2d5d09169a7b64056ef2d01',1.79888354544900202752e+09,1.79888354545201969146e+09,1.79888354545111751555e+09,'{"submission":{"intent":"parked","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"parked","fingerprint":"a219080a790a1f502561d7f798bbc652"}','{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}}}],"facts":{},"now":1798883545.450132,"basis":"5c3dda916db3c0e100e0654c9b23bc17","preview":{"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"pins":{"version":1,"rows":[{"table":"customer","key":[2],"columns":{"id":"0e2c7d38ad86a6c209e2d26c","email":"f08d609d4768a8d8aaa1798a","tax_id":"1a4a742f92d0869de45f55dc"},"users":["a1","c1"],"late":false}],"targets":{"a1":[{"key":[2],"slot":"[\"a1\", \"customer\", [2]]"}]},"effects":{"[\"a1\", \"customer\", [2]]":{"id":"c1","action":"a1","op":"update","table":"customer","row":"customer 2","columns":{"email":["a05c56559410e962c33feb3f","a39979ea29f4490f68b29568"]},"counted":[]}}}}}','{"run_id":"1a2d5d09169da1b2c9c806de9","generation":1,"tenant":"default","requester":"ana","intent":"parked","expires_at":"2126-12-09T09:52:25.451012Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":2}],"set":{"email":"parked@shop.example"}},"summary":"Update customer where id is 2: set email to \"parked@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":2},"label":"two@shop.example","before":{"email":"two@shop.example"},"after":{"email":"parked@shop.example"}}],"seal":"188af30a1fd022948402bf3d941791fe","digest":"58e7cd9bbc30e3495b65789ba0e23d39be1237bc7739e0fb2a04599d5368796d"}',NULL,'["phase",1798883545.4490976,{"state":"queued","stage":"resolve"}]
["phase",1798883545.451123,{"state":"parked","stage":"review"}]
["review",1798883545.4511259,{"digest":"58e7cd9bbc30e3495b65789ba0e23d39be1237bc7739e0fb2a04599d5368796d","quorum":1}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d0916ee7228f192ea305','default','ana','','6c563b6b6f7996f196d43d4545161c85','parked','review',4,1,0,0,'review',4952483545.45525,'1a2d5d0916ef1851c7ee64407',1.79888354545399093624e+09,1.79888354545801424982e+09,1.79888354545531558995e+09,'{"submission":{"intent":"half approved","actions":[{"name":"note","arguments":{"words":"half approved"}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"half approved","fingerprint":"19eb4b3c562953038e59560189cfb3b2"}','{"batch":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]}}],"facts":{},"now":1798883545.4550502,"basis":"b491048c485e2f3991be4d8f21a157c7"}','{"run_id":"1a2d5d0916ee7228f192ea305","generation":1,"tenant":"default","requester":"ana","intent":"half approved","expires_at":"2126-12-09T09:52:25.455250Z","quorum":2,"requirements":[{"quorum":2,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"half approved","mail":[]},"summary":"note(words=''half approved'', mail=[])","ruling":"confirm"}],"seal":"3fef3ed0ef26b00b949e48f39f0e4fb2","digest":"9ce10b38e866639c1bb8d764e52baa62faee0f646ce33764c533dcdaa0863311"}','{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]}},"approval":{"name":"ana","at":"2027-01-02T09:52:25.458043Z","reason":"Approved."}}]}','["phase",1798883545.4540899,{"state":"queued","stage":"resolve"}]
["phase",1798883545.4553196,{"state":"parked","stage":"review"}]
["review",1798883545.4553225,{"digest":"9ce10b38e866639c1bb8d764e52baa62faee0f646ce33764c533dcdaa0863311","quorum":2}]
["review",1798883545.458062,{"digest":"9ce10b38e866639c1bb8d764e52baa62faee0f646ce33764c533dcdaa0863311","quorum":2,"approvals":1}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d0917344918fac392ad9','default','ana','','7d32eea68ed153a2c132a92a01e397e5','executed','deliver',7,1,0,0,'settlement',1.79888354547398686411e+09,'1a2d5d09173eb6cef20dc5269',1.79888354545897984505e+09,1.79888354547398686411e+09,1.7988835454613349438e+09,'{"submission":{"intent":"uncertain effect","actions":[{"name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"uncertain effect","fingerprint":"c2e2e59dd02c2107c132b8ba9573e3b2"}','{"batch":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}],"facts":{},"now":1798883545.4610474,"basis":"1e03ac64152ac5f6b7b572ce4e6b195e","irreversible":"note has no preview, so its writes were not recorded.","effects":[{"id":"e1","name":"tests.stored.app:send","arguments":{"to":"nowhere"}},{"id":"e2","name":"tests.stored.app:send","arguments":{"to":"after"}}]}','{"run_id":"1a2d5d0917344918fac392ad9","generation":1,"tenant":"default","requester":"ana","intent":"uncertain effect","expires_at":"2126-12-09T09:52:25.461239Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]},"summary":"note(words=''uncertain effect'', mail=[''nowhere'', ''after''])","ruling":"confirm"}],"seal":"5b38f7dcde5c8537892c7ff867b86871","digest":"8f352fbfa73da4188c98513307f43a42b673807d0367609c82bdbee0ed6d425d"}','{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]}},"approval":{"name":"ana","at":"2027-01-02T09:52:25.463030Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T09:52:25.467323Z","digest":"8f352fbfa73da4188c98513307f43a42b673807d0367609c82bdbee0ed6d425d","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"uncertain effect","mail":["nowhere","after"]}}]}},"effects":[{"id":"e1","name":"send","arguments":{"to":"nowhere"},"state":"uncertain","attempts":1},{"id":"e2","name":"send","arguments":{"to":"after"}}]}','["phase",1798883545.4594042,{"state":"queued","stage":"resolve"}]
["phase",1798883545.461339,{"state":"parked","stage":"review"}]
["review",1798883545.461342,{"digest":"8f352fbfa73da4188c98513307f43a42b673807d0367609c82bdbee0ed6d425d","quorum":1}]
["phase",1798883545.463051,{"state":"approved","stage":"execute"}]
["end",1798883545.467363,{"state":"executed","code":null}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d091968ecbceed26e360','default','ana','','0a010703b9cc2301e160506918ee29b8','approved','execute',4,1,0,0,'execute',1.79888354657199478143e+09,'1a2d5d091e46a72e7353139b3',1.79888354549398279185e+09,1.79888354557199478152e+09,1.79888354549743819232e+09,'{"submission":{"intent":"approved","actions":[{"name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"approved","fingerprint":"54a2af545794e214045636a034a3928e"}','{"batch":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}}}],"facts":{},"now":1798883545.4960678,"basis":"aaec0c3f24e9c6f88fd03980f781426a","preview":{"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"pins":{"version":1,"rows":[{"table":"customer","key":[3],"columns":{"id":"389f066662b582a714bc6fea","email":"97cd092b6f892e363b4b20e0","tax_id":"469e7b0db93b1cfc5af7ebfb"},"users":["a1","c1"],"late":false}],"targets":{"a1":[{"key":[3],"slot":"[\"a1\", \"customer\", [3]]"}]},"effects":{"[\"a1\", \"customer\", [3]]":{"id":"c1","action":"a1","op":"update","table":"customer","row":"customer 3","columns":{"email":["70a3fd8295cbd805942600a4","43e241d7d81abb75fc15cb48"]},"counted":[]}}}}}','{"run_id":"1a2d5d091968ecbceed26e360","generation":1,"tenant":"default","requester":"ana","intent":"approved","expires_at":"2126-12-09T09:52:25.497293Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"update_customer","arguments":{"where":[{"column":"id","op":"eq","value":3}],"set":{"email":"approved@shop.example"}},"summary":"Update customer where id is 3: set email to \"approved@shop.example\"","ruling":"confirm","previewed":true,"divisible":true}],"changes":[{"id":"c1","action":"a1","op":"update","table":"customer","key":{"id":3},"label":"three@shop.example","before":{"email":"three@shop.example"},"after":{"email":"approved@shop.example"}}],"seal":"d01e239923cf4a975c66fc9256e5c34b","digest":"7245a0678fc8c17ea43a90eeef6b286abadbc419982a06eaff778235c396c6c9"}','{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]}},"approval":{"name":"ana","at":"2027-01-02T09:52:25.572045Z","reason":"Approved."}}]}','["phase",1798883545.4941003,{"state":"queued","stage":"resolve"}]
["phase",1798883545.497443,{"state":"parked","stage":"review"}]
["review",1798883545.4974463,{"digest":"7245a0678fc8c17ea43a90eeef6b286abadbc419982a06eaff778235c396c6c9","quorum":1}]
["phase",1798883545.5720806,{"state":"approved","stage":"execute"}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d0919e1a1308445bc141','default','ana','','48f6850088e499452efd419079a2bf2b','executed','deliver',6,1,0,0,'execute',1.79888354657798957823e+09,'1a2d5d091ea6e0b5d766c3211',1.79888354550198912617e+09,1.79888354557798957819e+09,1.79888354550375127792e+09,'{"submission":{"intent":"pending effect","actions":[{"name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"pending effect","fingerprint":"883eea80a290d29a9b8cc388317b1a75"}','{"batch":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}],"facts":{},"now":1798883545.5034487,"basis":"9f731e077083bfcfaf73cb27c724c925","irreversible":"note has no preview, so its writes were not recorded.","effects":[{"id":"e1","name":"tests.stored.app:send","arguments":{"to":"pending"}}]}','{"run_id":"1a2d5d0919e1a1308445bc141","generation":1,"tenant":"default","requester":"ana","intent":"pending effect","expires_at":"2126-12-09T09:52:25.503682Z","quorum":1,"requirements":[{"quorum":1,"by":"anyone"}],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]},"summary":"note(words=''pending effect'', mail=[''pending''])","ruling":"confirm"}],"seal":"8efa2a4597179bd22fe2f690e0a60107","digest":"3a5cd286af772031ba5c681248256b683098d081f1d5d2ee49438638f8ae5f51"}','{"votes":[{"voter":{"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]}},"approval":{"name":"ana","at":"2027-01-02T09:52:25.575045Z","reason":"Approved."}}],"result":{"receipt":{"committed_at":"2027-01-02T09:52:25.577153Z","digest":"3a5cd286af772031ba5c681248256b683098d081f1d5d2ee49438638f8ae5f51","approvers":["ana"],"actions":[{"id":"a1","name":"note","arguments":{"words":"pending effect","mail":["pending"]}}]}},"effects":[{"id":"e1","name":"send","arguments":{"to":"pending"}}]}','["phase",1798883545.5021122,{"state":"queued","stage":"resolve"}]
["phase",1798883545.5037553,{"state":"parked","stage":"review"}]
["review",1798883545.503758,{"digest":"3a5cd286af772031ba5c681248256b683098d081f1d5d2ee49438638f8ae5f51","quorum":1}]
["phase",1798883545.5750682,{"state":"approved","stage":"execute"}]
["end",1798883545.577202,{"state":"executed","code":null}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d091eb4d3abff93a3be1','default','ana','',NULL,'queued','propose',1,0,0,0,'propose',1.79888354657899522778e+09,'1a2d5d091ebb383b04d53294a',1.79888354557899522775e+09,1.79888354557899522775e+09,NULL,'{"submission":{"intent":"unread"},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"unread"}','{}',NULL,NULL,'["phase",1798883545.579239,{"state":"queued","stage":"propose"}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d091ec74c41caff7df2f','default','ana','','4bb957cb2c76478435b6aa2c18adfb38','queued','resolve',1,0,0,0,'resolve',1.79888354658000111574e+09,'1a2d5d091ecfc26ef874bf8b6',1.79888354558000111574e+09,1.79888354558000111574e+09,NULL,'{"submission":{"intent":"queued","actions":[{"name":"note","arguments":{"words":"queued"}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"queued","fingerprint":"b68dcf5630fdc341fa92720ab6dc023e"}','{"batch":[{"name":"note","arguments":{"words":"queued"}}]}',NULL,NULL,'["phase",1798883545.5807679,{"state":"queued","stage":"resolve"}]
');
INSERT INTO "sayso_runs" VALUES('1a2d5d091edd9f61143c6b065','default','ana','','2f55b2ddfd8d909f95419dc16002cd45','queued','resolve',2,0,0,0,'claim',1.79888354658201289181e+09,'1a2d5d091ed9507d33c07e5f6',1.79888354558100700382e+09,1.79888354558100700382e+09,NULL,'{"submission":{"intent":"claimed","actions":[{"name":"note","arguments":{"words":"claimed"}}]},"principal":{"name":"ana","scopes":["agents:act_as","agents:approve","agents:submit","agents:revoke","agents:restore","agents:read","agents:execute","agents:simulate"]},"shown_intent":"claimed","fingerprint":"e47db9103a284ef6793fa930ae2c6eb3"}','{"batch":[{"name":"note","arguments":{"words":"claimed"}}]}',NULL,NULL,'["phase",1798883545.581706,{"state":"queued","stage":"resolve"}]
');
CREATE TABLE sayso_secrets (name text PRIMARY KEY, value text NOT NULL);
INSERT INTO "sayso_secrets" VALUES('fingerprints','a2c4afbad2a80f809e9c38fc93baf5d3808a02ddcd73859ad9ab2261d036b7f9');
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
