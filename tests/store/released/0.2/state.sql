BEGIN TRANSACTION;
CREATE TABLE _sqlite_migrations (
	id INTEGER NOT NULL, 
	migration_set TEXT, 
	name TEXT, 
	applied_at TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "_sqlite_migrations" VALUES(1,'laptime','create_state','2026-12-30 02:57:05.623194+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'laptime','keep_messages','2026-12-30 02:57:05.623194+00:00');
CREATE TABLE alerts (
	channel TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	message TEXT NOT NULL, 
	PRIMARY KEY (channel, topic)
);
INSERT INTO "alerts" VALUES('slack:C3','pool:gpu,self-hosted','{"key":"stalled:2:20000000018:slack:C3","channel":"slack:C3","subscription_id":3,"subject":{"topic":"pool:gpu,self-hosted","stalls":[{"repo_id":2,"run_id":20000000017,"job_id":20000000018,"job":"train","run":"Train #1","url":"https://github.com/acme/gears/actions/runs/20000000017/job/20000000018","since":1798538400,"seconds":7202,"usual_seconds":null,"waiting":1,"ending":"","workflow_ids":[201]}],"labels":["gpu","self-hosted"],"pings":["user:U6"],"kind":"stuck"}}');
CREATE TABLE announced_shifts (
	channel TEXT NOT NULL, 
	job TEXT NOT NULL, 
	through BIGINT NOT NULL, 
	delivery_key TEXT NOT NULL, 
	PRIMARY KEY (channel, job)
);
INSERT INTO "announced_shifts" VALUES('slack:C5','[3, 300, "main", "test"]',1798544600,'digest:1:1798533000:slack:C5');
INSERT INTO "announced_shifts" VALUES('slack:C6','[3, 300, "main", "test"]',1798544600,'run:3:20000000019:1:slack:C6');
CREATE TABLE channel_repos (
	channel TEXT NOT NULL, 
	repo_id BIGINT NOT NULL, 
	workflow_id BIGINT, 
	PRIMARY KEY (channel)
);
INSERT INTO "channel_repos" VALUES('slack:C1',1,101);
CREATE TABLE checks (
	repo_id BIGINT NOT NULL, 
	due_at BIGINT NOT NULL, 
	done_at BIGINT NOT NULL, 
	cost BIGINT NOT NULL, 
	PRIMARY KEY (repo_id)
);
INSERT INTO "checks" VALUES(1,1798545678,1798545648,3);
INSERT INTO "checks" VALUES(2,1798545678,1798545648,1);
CREATE TABLE cursors (
	repo_id BIGINT NOT NULL, 
	polled_at BIGINT NOT NULL, 
	newest_run_id BIGINT NOT NULL, 
	unfinished TEXT NOT NULL, 
	page TEXT DEFAULT '' NOT NULL, 
	following BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (repo_id)
);
INSERT INTO "cursors" VALUES(1,1798545649,20000000012,'[20000000012]','4c9bd48c',0);
INSERT INTO "cursors" VALUES(2,1798545649,20000000087,'[20000000017]','feba4be8',0);
INSERT INTO "cursors" VALUES(3,1798545602,20000000081,'[]','b5676268',0);
INSERT INTO "cursors" VALUES(6,1798459201,0,'[]','d4cbb29',0);
INSERT INTO "cursors" VALUES(4,1798545602,20000000083,'[]','1678dc86',0);
INSERT INTO "cursors" VALUES(5,1798545602,20000000085,'[]','a2baa246',0);
CREATE TABLE excerpts (
	repo_id BIGINT NOT NULL, 
	job_id BIGINT NOT NULL, 
	workflow_id BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	url TEXT NOT NULL, 
	ended_at BIGINT NOT NULL, 
	reading TEXT NOT NULL, 
	flaked BIGINT DEFAULT '0' NOT NULL, 
	read_at BIGINT NOT NULL, 
	PRIMARY KEY (repo_id, job_id)
);
INSERT INTO "excerpts" VALUES(1,20000000013,101,'test','https://github.com/acme/widgets/actions/runs/20000000012/job/20000000013',1798545460,'{"excerpt":{"lines":["FAILED tests/test_app.py::test_refresh - assert 1 == 2","=== 1 failed, 412 passed in 9.21s ==="],"reason":"FAILED tests/test_app.py::test_refresh - assert 1 == 2","more_lines":["=== short test summary info ===","FAILED tests/test_app.py::test_refresh - assert 1 == 2","=== 1 failed, 412 passed in 9.21s ===","Process completed with exit code 1."],"tests":["tests/test_app.py::test_refresh"],"signature":["tests/test_app.py::test_refresh"],"step":"Run Run","infrastructure":false,"timed_out":false},"missing":""}',0,1798545649);
CREATE TABLE facts (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "facts" VALUES('listed cloud/*','1798545602');
CREATE TABLE failed_jobs (
	repo_id BIGINT NOT NULL, 
	run_id BIGINT NOT NULL, 
	attempt BIGINT NOT NULL, 
	heard_at BIGINT NOT NULL, 
	PRIMARY KEY (repo_id, run_id, attempt)
);
INSERT INTO "failed_jobs" VALUES(1,20000000012,1,1798545648);
CREATE TABLE faults (
	repo TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	failures BIGINT NOT NULL, 
	retry_at BIGINT NOT NULL, 
	PRIMARY KEY (repo)
);
INSERT INTO "faults" VALUES('acme/gone','GitHub has no repository acme/gone. If it is private, give the token access to it.',2,0);
CREATE TABLE inbox (
	repo_id BIGINT NOT NULL, 
	run_id BIGINT NOT NULL, 
	attempt BIGINT NOT NULL, 
	run TEXT NOT NULL, 
	heard_at BIGINT NOT NULL, 
	PRIMARY KEY (repo_id, run_id, attempt)
);
INSERT INTO "inbox" VALUES(2,20000000089,1,'{"id":20000000089,"repo_id":2,"repo":"acme/gears","number":1,"attempt":1,"workflow_id":203,"workflow":"Docs","workflow_file":"docs.yml","title":"Fix the widget","branch":"main","head_repo_id":2,"sha":"c7aea575a55d841107423d491a5eb1e5cfe53a3d","event":"push","actor":"author","status":"completed","conclusion":"failure","url":"https://github.com/acme/gears/actions/runs/20000000089","created_at":1798545580,"started_at":1798545580,"updated_at":1798545585,"seen_at":1798545649,"private":false,"settled_attempt":0,"has_rows":false,"cancelled_as":"other","workflow_path":".github/workflows/docs.yml","pull_requests":[],"called_workflows":[],"jobs":[]}',1798545649);
CREATE TABLE messages (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	state TEXT DEFAULT 'pending' NOT NULL, 
	tries BIGINT DEFAULT '0' NOT NULL, 
	unsure BIGINT DEFAULT '0' NOT NULL, 
	due_at DOUBLE DEFAULT '0' NOT NULL, 
	created_at BIGINT NOT NULL, 
	subscription_id BIGINT, 
	parent TEXT, 
	posted_id TEXT, 
	wanted BIGINT DEFAULT '1' NOT NULL, 
	shown BIGINT DEFAULT '0' NOT NULL, 
	look TEXT DEFAULT '' NOT NULL, 
	failing_since BIGINT, 
	touched_at BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE ("key")
);
INSERT INTO "messages" VALUES(1,'digest:1:1798533000:slack:C5','slack:C5','{"repos":["acme/engine"],"since":1798446600,"until":1798533000,"tz":"Europe/Berlin","kind":"digest"}','pending',1,0,0.0,1798545601,NULL,NULL,NULL,1,0,'',NULL,1798545601);
INSERT INTO "messages" VALUES(2,'mute:0:1798459201:1798462801:slack:C4','slack:C4','{"mute":{"channel":"slack:C4","since":1798459201,"until":1798462801,"repo_id":0,"workflow_id":0},"kind":"mute_ended"}','sent',0,0,0.0,1798545601,NULL,NULL,'1.0',1,1,'9ce1a2a57f8f0be8',NULL,1798545601);
INSERT INTO "messages" VALUES(3,'commit:1:b7a65f43df6f1010c333e0641078b2c39d976115:slack:C1','slack:C1','{"repo_id":1,"sha":"b7a65f43df6f1010c333e0641078b2c39d976115","runs":[{"notice":{"repo_id":1,"run_id":20000000012,"attempt":1,"outcome":"other","workflow":"CI","number":1,"url":"https://github.com/acme/widgets/actions/runs/20000000012","turn":"","broken_for":null,"pings":["user:U5"],"wanted":true,"watch_slow":false,"workflow_id":101,"series":"[101, 1, \"main\", \"push\"]","finished_at":1798545400,"on":["commits"],"actor_pings":[],"previous":null,"kind":"run"},"over":false,"red":true}],"kind":"commit"}','pending',0,0,1.79854565387559819219e+09,1798545602,1,NULL,'3.0',5,4,'fe2b41a9b28679ea',NULL,1798545649);
INSERT INTO "messages" VALUES(4,'run:4:20000000083:1:slack:C2','slack:C2','{"repo_id":4,"run_id":20000000083,"attempt":1,"outcome":"failed","workflow":"CI","number":1,"url":"https://github.com/cloud/service0/actions/runs/20000000083","turn":"broke","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":400,"series":"[400, 4, \"main\", \"push\"]","finished_at":1798545505,"on":["changes"],"actor_pings":[],"previous":null,"kind":"run"}','sent',0,0,0.0,1798545602,2,NULL,'4.0',1,1,'85f66bdce977c0f3',NULL,1798545602);
INSERT INTO "messages" VALUES(5,'run:2:20000000015:1:slack:C4','slack:C4','{"repo_id":2,"run_id":20000000015,"attempt":1,"outcome":"failed","workflow":"CI","number":1,"url":"https://github.com/acme/gears/actions/runs/20000000015","turn":"broke","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":200,"series":"[200, 2, \"main\", \"push\"]","finished_at":1798545160,"on":["changes"],"actor_pings":[],"previous":null,"kind":"run"}','muted',0,0,0.0,1798545602,4,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(6,'run:2:20000000015:1:slack:C7','slack:C7','{"repo_id":2,"run_id":20000000015,"attempt":1,"outcome":"failed","workflow":"CI","number":1,"url":"https://github.com/acme/gears/actions/runs/20000000015","turn":"broke","broken_for":null,"pings":["user:U7"],"wanted":true,"watch_slow":false,"workflow_id":200,"series":"[200, 2, \"main\", \"push\"]","finished_at":1798545160,"on":["failures"],"actor_pings":[],"previous":null,"kind":"run"}','sent',0,0,0.0,1798545602,8,NULL,'9.0',1,1,'803c2c8165c8b7cf',NULL,1798545602);
INSERT INTO "messages" VALUES(7,'run:5:20000000085:1:slack:C2','slack:C2','{"repo_id":5,"run_id":20000000085,"attempt":1,"outcome":"failed","workflow":"CI","number":1,"url":"https://github.com/cloud/service1/actions/runs/20000000085","turn":"broke","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":500,"series":"[500, 5, \"main\", \"push\"]","finished_at":1798545505,"on":["changes"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,2,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(8,'run:3:20000000019:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000019,"attempt":1,"outcome":"passed","workflow":"CI","number":1,"url":"https://github.com/acme/engine/actions/runs/20000000019","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798514182,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(9,'run:3:20000000019:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000019,"attempt":1,"outcome":"passed","workflow":"CI","number":1,"url":"https://github.com/acme/engine/actions/runs/20000000019","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798514182,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','sent',0,0,0.0,1798545602,6,NULL,'8.0',1,1,'491bb351e26b7453',NULL,1798545602);
INSERT INTO "messages" VALUES(10,'run:3:20000000021:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000021,"attempt":1,"outcome":"passed","workflow":"CI","number":2,"url":"https://github.com/acme/engine/actions/runs/20000000021","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798515217,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(11,'run:3:20000000021:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000021,"attempt":1,"outcome":"passed","workflow":"CI","number":2,"url":"https://github.com/acme/engine/actions/runs/20000000021","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798515217,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(12,'run:3:20000000023:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000023,"attempt":1,"outcome":"passed","workflow":"CI","number":3,"url":"https://github.com/acme/engine/actions/runs/20000000023","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798516213,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(13,'run:3:20000000023:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000023,"attempt":1,"outcome":"passed","workflow":"CI","number":3,"url":"https://github.com/acme/engine/actions/runs/20000000023","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798516213,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(14,'run:3:20000000025:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000025,"attempt":1,"outcome":"passed","workflow":"CI","number":4,"url":"https://github.com/acme/engine/actions/runs/20000000025","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798517188,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(15,'run:3:20000000025:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000025,"attempt":1,"outcome":"passed","workflow":"CI","number":4,"url":"https://github.com/acme/engine/actions/runs/20000000025","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798517188,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(16,'run:3:20000000027:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000027,"attempt":1,"outcome":"passed","workflow":"CI","number":5,"url":"https://github.com/acme/engine/actions/runs/20000000027","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798518200,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(17,'run:3:20000000027:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000027,"attempt":1,"outcome":"passed","workflow":"CI","number":5,"url":"https://github.com/acme/engine/actions/runs/20000000027","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798518200,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(18,'run:3:20000000029:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000029,"attempt":1,"outcome":"passed","workflow":"CI","number":6,"url":"https://github.com/acme/engine/actions/runs/20000000029","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798519198,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(19,'run:3:20000000029:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000029,"attempt":1,"outcome":"passed","workflow":"CI","number":6,"url":"https://github.com/acme/engine/actions/runs/20000000029","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798519198,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(20,'run:3:20000000031:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000031,"attempt":1,"outcome":"passed","workflow":"CI","number":7,"url":"https://github.com/acme/engine/actions/runs/20000000031","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798520207,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(21,'run:3:20000000031:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000031,"attempt":1,"outcome":"passed","workflow":"CI","number":7,"url":"https://github.com/acme/engine/actions/runs/20000000031","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798520207,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(22,'run:3:20000000033:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000033,"attempt":1,"outcome":"passed","workflow":"CI","number":8,"url":"https://github.com/acme/engine/actions/runs/20000000033","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798521214,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(23,'run:3:20000000033:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000033,"attempt":1,"outcome":"passed","workflow":"CI","number":8,"url":"https://github.com/acme/engine/actions/runs/20000000033","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798521214,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(24,'run:3:20000000035:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000035,"attempt":1,"outcome":"passed","workflow":"CI","number":9,"url":"https://github.com/acme/engine/actions/runs/20000000035","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798522181,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(25,'run:3:20000000035:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000035,"attempt":1,"outcome":"passed","workflow":"CI","number":9,"url":"https://github.com/acme/engine/actions/runs/20000000035","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798522181,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(26,'run:3:20000000037:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000037,"attempt":1,"outcome":"passed","workflow":"CI","number":10,"url":"https://github.com/acme/engine/actions/runs/20000000037","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798523177,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(27,'run:3:20000000037:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000037,"attempt":1,"outcome":"passed","workflow":"CI","number":10,"url":"https://github.com/acme/engine/actions/runs/20000000037","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798523177,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(28,'run:3:20000000039:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000039,"attempt":1,"outcome":"passed","workflow":"CI","number":11,"url":"https://github.com/acme/engine/actions/runs/20000000039","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798524216,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(29,'run:3:20000000039:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000039,"attempt":1,"outcome":"passed","workflow":"CI","number":11,"url":"https://github.com/acme/engine/actions/runs/20000000039","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798524216,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(30,'run:3:20000000041:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000041,"attempt":1,"outcome":"passed","workflow":"CI","number":12,"url":"https://github.com/acme/engine/actions/runs/20000000041","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798525197,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(31,'run:3:20000000041:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000041,"attempt":1,"outcome":"passed","workflow":"CI","number":12,"url":"https://github.com/acme/engine/actions/runs/20000000041","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798525197,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(32,'run:3:20000000043:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000043,"attempt":1,"outcome":"passed","workflow":"CI","number":13,"url":"https://github.com/acme/engine/actions/runs/20000000043","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798526213,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(33,'run:3:20000000043:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000043,"attempt":1,"outcome":"passed","workflow":"CI","number":13,"url":"https://github.com/acme/engine/actions/runs/20000000043","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798526213,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(34,'run:3:20000000045:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000045,"attempt":1,"outcome":"passed","workflow":"CI","number":14,"url":"https://github.com/acme/engine/actions/runs/20000000045","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798527176,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(35,'run:3:20000000045:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000045,"attempt":1,"outcome":"passed","workflow":"CI","number":14,"url":"https://github.com/acme/engine/actions/runs/20000000045","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798527176,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(36,'run:3:20000000047:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000047,"attempt":1,"outcome":"passed","workflow":"CI","number":15,"url":"https://github.com/acme/engine/actions/runs/20000000047","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798528197,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(37,'run:3:20000000047:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000047,"attempt":1,"outcome":"passed","workflow":"CI","number":15,"url":"https://github.com/acme/engine/actions/runs/20000000047","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798528197,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(38,'run:3:20000000049:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000049,"attempt":1,"outcome":"passed","workflow":"CI","number":16,"url":"https://github.com/acme/engine/actions/runs/20000000049","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798529211,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(39,'run:3:20000000049:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000049,"attempt":1,"outcome":"passed","workflow":"CI","number":16,"url":"https://github.com/acme/engine/actions/runs/20000000049","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798529211,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(40,'run:3:20000000051:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000051,"attempt":1,"outcome":"passed","workflow":"CI","number":17,"url":"https://github.com/acme/engine/actions/runs/20000000051","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798530187,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(41,'run:3:20000000051:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000051,"attempt":1,"outcome":"passed","workflow":"CI","number":17,"url":"https://github.com/acme/engine/actions/runs/20000000051","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798530187,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(42,'run:3:20000000053:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000053,"attempt":1,"outcome":"passed","workflow":"CI","number":18,"url":"https://github.com/acme/engine/actions/runs/20000000053","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798531221,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(43,'run:3:20000000053:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000053,"attempt":1,"outcome":"passed","workflow":"CI","number":18,"url":"https://github.com/acme/engine/actions/runs/20000000053","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798531221,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(44,'run:3:20000000055:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000055,"attempt":1,"outcome":"passed","workflow":"CI","number":19,"url":"https://github.com/acme/engine/actions/runs/20000000055","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798532219,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(45,'run:3:20000000055:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000055,"attempt":1,"outcome":"passed","workflow":"CI","number":19,"url":"https://github.com/acme/engine/actions/runs/20000000055","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798532219,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(46,'run:3:20000000057:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000057,"attempt":1,"outcome":"passed","workflow":"CI","number":20,"url":"https://github.com/acme/engine/actions/runs/20000000057","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798533177,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(47,'run:3:20000000057:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000057,"attempt":1,"outcome":"passed","workflow":"CI","number":20,"url":"https://github.com/acme/engine/actions/runs/20000000057","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798533177,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(48,'run:3:20000000059:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000059,"attempt":1,"outcome":"passed","workflow":"CI","number":21,"url":"https://github.com/acme/engine/actions/runs/20000000059","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798534177,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(49,'run:3:20000000059:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000059,"attempt":1,"outcome":"passed","workflow":"CI","number":21,"url":"https://github.com/acme/engine/actions/runs/20000000059","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798534177,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(50,'run:3:20000000061:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000061,"attempt":1,"outcome":"passed","workflow":"CI","number":22,"url":"https://github.com/acme/engine/actions/runs/20000000061","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798535202,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(51,'run:3:20000000061:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000061,"attempt":1,"outcome":"passed","workflow":"CI","number":22,"url":"https://github.com/acme/engine/actions/runs/20000000061","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798535202,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(52,'run:3:20000000063:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000063,"attempt":1,"outcome":"passed","workflow":"CI","number":23,"url":"https://github.com/acme/engine/actions/runs/20000000063","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798536221,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(53,'run:3:20000000063:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000063,"attempt":1,"outcome":"passed","workflow":"CI","number":23,"url":"https://github.com/acme/engine/actions/runs/20000000063","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798536221,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(54,'run:3:20000000065:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000065,"attempt":1,"outcome":"passed","workflow":"CI","number":24,"url":"https://github.com/acme/engine/actions/runs/20000000065","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798537491,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(55,'run:3:20000000065:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000065,"attempt":1,"outcome":"passed","workflow":"CI","number":24,"url":"https://github.com/acme/engine/actions/runs/20000000065","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798537491,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(56,'run:3:20000000067:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000067,"attempt":1,"outcome":"passed","workflow":"CI","number":25,"url":"https://github.com/acme/engine/actions/runs/20000000067","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798538480,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(57,'run:3:20000000067:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000067,"attempt":1,"outcome":"passed","workflow":"CI","number":25,"url":"https://github.com/acme/engine/actions/runs/20000000067","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798538480,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(58,'run:3:20000000069:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000069,"attempt":1,"outcome":"passed","workflow":"CI","number":26,"url":"https://github.com/acme/engine/actions/runs/20000000069","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798539494,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(59,'run:3:20000000069:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000069,"attempt":1,"outcome":"passed","workflow":"CI","number":26,"url":"https://github.com/acme/engine/actions/runs/20000000069","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798539494,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(60,'run:3:20000000071:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000071,"attempt":1,"outcome":"passed","workflow":"CI","number":27,"url":"https://github.com/acme/engine/actions/runs/20000000071","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798540466,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(61,'run:3:20000000071:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000071,"attempt":1,"outcome":"passed","workflow":"CI","number":27,"url":"https://github.com/acme/engine/actions/runs/20000000071","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798540466,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(62,'run:3:20000000073:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000073,"attempt":1,"outcome":"passed","workflow":"CI","number":28,"url":"https://github.com/acme/engine/actions/runs/20000000073","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798541480,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(63,'run:3:20000000073:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000073,"attempt":1,"outcome":"passed","workflow":"CI","number":28,"url":"https://github.com/acme/engine/actions/runs/20000000073","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798541480,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(64,'run:3:20000000075:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000075,"attempt":1,"outcome":"passed","workflow":"CI","number":29,"url":"https://github.com/acme/engine/actions/runs/20000000075","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798542496,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(65,'run:3:20000000075:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000075,"attempt":1,"outcome":"passed","workflow":"CI","number":29,"url":"https://github.com/acme/engine/actions/runs/20000000075","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798542496,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(66,'run:3:20000000077:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000077,"attempt":1,"outcome":"passed","workflow":"CI","number":30,"url":"https://github.com/acme/engine/actions/runs/20000000077","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798543500,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(67,'run:3:20000000077:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000077,"attempt":1,"outcome":"passed","workflow":"CI","number":30,"url":"https://github.com/acme/engine/actions/runs/20000000077","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798543500,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(68,'run:3:20000000079:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000079,"attempt":1,"outcome":"passed","workflow":"CI","number":31,"url":"https://github.com/acme/engine/actions/runs/20000000079","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798544481,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(69,'run:3:20000000079:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000079,"attempt":1,"outcome":"passed","workflow":"CI","number":31,"url":"https://github.com/acme/engine/actions/runs/20000000079","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798544481,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(70,'run:3:20000000081:1:slack:C5','slack:C5','{"repo_id":3,"run_id":20000000081,"attempt":1,"outcome":"passed","workflow":"CI","number":32,"url":"https://github.com/acme/engine/actions/runs/20000000081","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798545481,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}','folded',0,0,0.0,1798545602,5,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(71,'run:3:20000000081:1:slack:C6','slack:C6','{"repo_id":3,"run_id":20000000081,"attempt":1,"outcome":"passed","workflow":"CI","number":32,"url":"https://github.com/acme/engine/actions/runs/20000000081","turn":"","broken_for":null,"pings":[],"wanted":false,"watch_slow":true,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798545481,"on":["slow"],"actor_pings":[],"previous":null,"kind":"run"}','dropped',0,0,0.0,1798545602,6,NULL,NULL,1,0,'',NULL,1798545602);
INSERT INTO "messages" VALUES(72,'stalled:2:20000000018:slack:C3','slack:C3','{"topic":"pool:gpu,self-hosted","stalls":[{"repo_id":2,"run_id":20000000017,"job_id":20000000018,"job":"train","run":"Train #1","url":"https://github.com/acme/gears/actions/runs/20000000017/job/20000000018","since":1798538400,"seconds":7202,"usual_seconds":null,"waiting":1,"ending":"","workflow_ids":[201]}],"labels":["gpu","self-hosted"],"pings":["user:U6"],"kind":"stuck"}','sent',0,0,0.0,1798545602,3,NULL,'6.0',1,1,'f8b6489a3d5411a8',NULL,1798545602);
INSERT INTO "messages" VALUES(73,'incident:run:4:20000000083:1:slack:C2','slack:C2','{"began":1798545505,"hits":[{"notice":{"repo_id":4,"run_id":20000000083,"attempt":1,"outcome":"failed","workflow":"CI","number":1,"url":"https://github.com/cloud/service0/actions/runs/20000000083","turn":"broke","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":400,"series":"[400, 4, \"main\", \"push\"]","finished_at":1798545505,"on":["changes"],"actor_pings":[],"previous":null,"kind":"run"},"reason":"Failed at Set up job","ending":""},{"notice":{"repo_id":5,"run_id":20000000085,"attempt":1,"outcome":"failed","workflow":"CI","number":1,"url":"https://github.com/cloud/service1/actions/runs/20000000085","turn":"broke","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":500,"series":"[500, 5, \"main\", \"push\"]","finished_at":1798545505,"on":["changes"],"actor_pings":[],"previous":null,"kind":"run"},"reason":"Failed at Set up job","ending":""}],"kind":"incident"}','sent',0,0,0.0,1798545603,NULL,NULL,'5.0',2,2,'85eeb7285a5c91af',NULL,1798545603);
INSERT INTO "messages" VALUES(74,'failing-run:1:20000000012:1:slack:C1','slack:C1','{"notice":{"repo_id":1,"run_id":20000000012,"attempt":1,"outcome":"other","workflow":"CI","number":1,"url":"https://github.com/acme/widgets/actions/runs/20000000012","turn":"","broken_for":null,"pings":["user:U5"],"wanted":true,"watch_slow":false,"workflow_id":101,"series":"[101, 1, \"main\", \"push\"]","finished_at":1798545400,"on":["commits"],"actor_pings":[],"previous":null,"kind":"run"},"sha":"b7a65f43df6f1010c333e0641078b2c39d976115","rivals":["failing-run:1:20000000012:1:slack:C1","failed-run:1:20000000012:1:slack:C1"],"excused":false,"kind":"first_failure"}','sent',0,0,0.0,1798545648,1,'commit:1:b7a65f43df6f1010c333e0641078b2c39d976115:slack:C1','10.0',1,1,'5057b3db00c2155f',NULL,1798545648);
INSERT INTO "messages" VALUES(75,'watch:failed:3e35ba5134f4fb2e:slack:D1','slack:D1','{"watch":{"user":"slack:U1","channel":"slack:C1","direct":"slack:D1","target":{"repo_id":1,"run_id":20000000012,"sha":"","pr":0,"actor":"","workflow_id":null},"name":"CI #1","since":1798545602,"id":1},"event":"failed","at":1798545648,"repo_id":1,"attempts":[[20000000012,1]],"job_id":20000000013,"kind":"watch"}','sent',0,0,0.0,1798545648,NULL,NULL,'11.0',1,1,'5cbe813431d1fce4',NULL,1798545648);
INSERT INTO "messages" VALUES(76,'catch-up:3:20000000081:1:32:slack:C5','slack:C5','{"notices":[{"repo_id":3,"run_id":20000000019,"attempt":1,"outcome":"passed","workflow":"CI","number":1,"url":"https://github.com/acme/engine/actions/runs/20000000019","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798514182,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000021,"attempt":1,"outcome":"passed","workflow":"CI","number":2,"url":"https://github.com/acme/engine/actions/runs/20000000021","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798515217,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000023,"attempt":1,"outcome":"passed","workflow":"CI","number":3,"url":"https://github.com/acme/engine/actions/runs/20000000023","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798516213,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000025,"attempt":1,"outcome":"passed","workflow":"CI","number":4,"url":"https://github.com/acme/engine/actions/runs/20000000025","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798517188,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000027,"attempt":1,"outcome":"passed","workflow":"CI","number":5,"url":"https://github.com/acme/engine/actions/runs/20000000027","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798518200,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000029,"attempt":1,"outcome":"passed","workflow":"CI","number":6,"url":"https://github.com/acme/engine/actions/runs/20000000029","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798519198,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000031,"attempt":1,"outcome":"passed","workflow":"CI","number":7,"url":"https://github.com/acme/engine/actions/runs/20000000031","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798520207,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000033,"attempt":1,"outcome":"passed","workflow":"CI","number":8,"url":"https://github.com/acme/engine/actions/runs/20000000033","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798521214,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000035,"attempt":1,"outcome":"passed","workflow":"CI","number":9,"url":"https://github.com/acme/engine/actions/runs/20000000035","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798522181,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000037,"attempt":1,"outcome":"passed","workflow":"CI","number":10,"url":"https://github.com/acme/engine/actions/runs/20000000037","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798523177,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000039,"attempt":1,"outcome":"passed","workflow":"CI","number":11,"url":"https://github.com/acme/engine/actions/runs/20000000039","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798524216,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000041,"attempt":1,"outcome":"passed","workflow":"CI","number":12,"url":"https://github.com/acme/engine/actions/runs/20000000041","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798525197,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000043,"attempt":1,"outcome":"passed","workflow":"CI","number":13,"url":"https://github.com/acme/engine/actions/runs/20000000043","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798526213,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000045,"attempt":1,"outcome":"passed","workflow":"CI","number":14,"url":"https://github.com/acme/engine/actions/runs/20000000045","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798527176,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000047,"attempt":1,"outcome":"passed","workflow":"CI","number":15,"url":"https://github.com/acme/engine/actions/runs/20000000047","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798528197,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000049,"attempt":1,"outcome":"passed","workflow":"CI","number":16,"url":"https://github.com/acme/engine/actions/runs/20000000049","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798529211,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000051,"attempt":1,"outcome":"passed","workflow":"CI","number":17,"url":"https://github.com/acme/engine/actions/runs/20000000051","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798530187,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000053,"attempt":1,"outcome":"passed","workflow":"CI","number":18,"url":"https://github.com/acme/engine/actions/runs/20000000053","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798531221,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000055,"attempt":1,"outcome":"passed","workflow":"CI","number":19,"url":"https://github.com/acme/engine/actions/runs/20000000055","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798532219,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000057,"attempt":1,"outcome":"passed","workflow":"CI","number":20,"url":"https://github.com/acme/engine/actions/runs/20000000057","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798533177,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000059,"attempt":1,"outcome":"passed","workflow":"CI","number":21,"url":"https://github.com/acme/engine/actions/runs/20000000059","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798534177,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000061,"attempt":1,"outcome":"passed","workflow":"CI","number":22,"url":"https://github.com/acme/engine/actions/runs/20000000061","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798535202,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000063,"attempt":1,"outcome":"passed","workflow":"CI","number":23,"url":"https://github.com/acme/engine/actions/runs/20000000063","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798536221,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000065,"attempt":1,"outcome":"passed","workflow":"CI","number":24,"url":"https://github.com/acme/engine/actions/runs/20000000065","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798537491,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000067,"attempt":1,"outcome":"passed","workflow":"CI","number":25,"url":"https://github.com/acme/engine/actions/runs/20000000067","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798538480,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000069,"attempt":1,"outcome":"passed","workflow":"CI","number":26,"url":"https://github.com/acme/engine/actions/runs/20000000069","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798539494,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000071,"attempt":1,"outcome":"passed","workflow":"CI","number":27,"url":"https://github.com/acme/engine/actions/runs/20000000071","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798540466,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000073,"attempt":1,"outcome":"passed","workflow":"CI","number":28,"url":"https://github.com/acme/engine/actions/runs/20000000073","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798541480,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000075,"attempt":1,"outcome":"passed","workflow":"CI","number":29,"url":"https://github.com/acme/engine/actions/runs/20000000075","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798542496,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000077,"attempt":1,"outcome":"passed","workflow":"CI","number":30,"url":"https://github.com/acme/engine/actions/runs/20000000077","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798543500,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000079,"attempt":1,"outcome":"passed","workflow":"CI","number":31,"url":"https://github.com/acme/engine/actions/runs/20000000079","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798544481,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"},{"repo_id":3,"run_id":20000000081,"attempt":1,"outcome":"passed","workflow":"CI","number":32,"url":"https://github.com/acme/engine/actions/runs/20000000081","turn":"","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":300,"series":"[300, 3, \"main\", \"push\"]","finished_at":1798545481,"on":["all"],"actor_pings":[],"previous":null,"kind":"run"}],"kind":"catch_up"}','pending',0,0,0.0,1798545649,NULL,NULL,NULL,1,0,'',NULL,1798545649);
INSERT INTO "messages" VALUES(77,'run:2:20000000087:1:slack:C4','slack:C4','{"repo_id":2,"run_id":20000000087,"attempt":1,"outcome":"failed","workflow":"Lint","number":1,"url":"https://github.com/acme/gears/actions/runs/20000000087","turn":"broke","broken_for":null,"pings":[],"wanted":true,"watch_slow":false,"workflow_id":202,"series":"[202, 2, \"main\", \"push\"]","finished_at":1798545575,"on":["changes"],"actor_pings":[],"previous":null,"kind":"run"}','pending',0,0,0.0,1798545649,4,NULL,NULL,1,0,'',NULL,1798545649);
INSERT INTO "messages" VALUES(78,'run:2:20000000087:1:slack:C7','slack:C7','{"repo_id":2,"run_id":20000000087,"attempt":1,"outcome":"failed","workflow":"Lint","number":1,"url":"https://github.com/acme/gears/actions/runs/20000000087","turn":"broke","broken_for":null,"pings":["user:U7"],"wanted":true,"watch_slow":false,"workflow_id":202,"series":"[202, 2, \"main\", \"push\"]","finished_at":1798545575,"on":["failures"],"actor_pings":[],"previous":null,"kind":"run"}','pending',0,0,0.0,1798545649,8,NULL,NULL,1,0,'',NULL,1798545649);
CREATE TABLE mutes (
	channel TEXT NOT NULL, 
	repo_id BIGINT NOT NULL, 
	workflow_id BIGINT NOT NULL, 
	since BIGINT NOT NULL, 
	until BIGINT NOT NULL, 
	PRIMARY KEY (channel, repo_id, workflow_id)
);
INSERT INTO "mutes" VALUES('slack:C4',0,0,1798545602,1798552802);
CREATE TABLE paces (
	place TEXT NOT NULL, 
	open_at DOUBLE NOT NULL, 
	PRIMARY KEY (place)
);
INSERT INTO "paces" VALUES('slack',1.79854564428829073905e+09);
CREATE TABLE pauses (
	channel TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	retry_at BIGINT NOT NULL, 
	PRIMARY KEY (channel)
);
INSERT INTO "pauses" VALUES('slack:C5','The channel is archived (is_archived). Unarchive it.',1798546053);
CREATE TABLE results (
	repo_id BIGINT NOT NULL, 
	run_id BIGINT NOT NULL, 
	attempt BIGINT NOT NULL, 
	lane TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	outcome TEXT NOT NULL, 
	finished_at BIGINT NOT NULL, 
	recorded_at BIGINT NOT NULL, 
	PRIMARY KEY (repo_id, run_id, attempt)
);
INSERT INTO "results" VALUES(1,20000000007,1,'[100, 1, "main", "push"]',1,'failed',1798537200,1798545602);
INSERT INTO "results" VALUES(1,20000000007,2,'[100, 1, "main", "push"]',1,'passed',1798537720,1798545602);
INSERT INTO "results" VALUES(4,20000000083,1,'[400, 4, "main", "push"]',1,'failed',1798545505,1798545602);
INSERT INTO "results" VALUES(2,20000000015,1,'[200, 2, "main", "push"]',1,'failed',1798545160,1798545602);
INSERT INTO "results" VALUES(5,20000000085,1,'[500, 5, "main", "push"]',1,'failed',1798545505,1798545602);
INSERT INTO "results" VALUES(3,20000000019,1,'[300, 3, "main", "push"]',1,'passed',1798514182,1798545602);
INSERT INTO "results" VALUES(3,20000000021,1,'[300, 3, "main", "push"]',2,'passed',1798515217,1798545602);
INSERT INTO "results" VALUES(3,20000000023,1,'[300, 3, "main", "push"]',3,'passed',1798516213,1798545602);
INSERT INTO "results" VALUES(3,20000000025,1,'[300, 3, "main", "push"]',4,'passed',1798517188,1798545602);
INSERT INTO "results" VALUES(3,20000000027,1,'[300, 3, "main", "push"]',5,'passed',1798518200,1798545602);
INSERT INTO "results" VALUES(3,20000000029,1,'[300, 3, "main", "push"]',6,'passed',1798519198,1798545602);
INSERT INTO "results" VALUES(3,20000000031,1,'[300, 3, "main", "push"]',7,'passed',1798520207,1798545602);
INSERT INTO "results" VALUES(3,20000000033,1,'[300, 3, "main", "push"]',8,'passed',1798521214,1798545602);
INSERT INTO "results" VALUES(3,20000000035,1,'[300, 3, "main", "push"]',9,'passed',1798522181,1798545602);
INSERT INTO "results" VALUES(3,20000000037,1,'[300, 3, "main", "push"]',10,'passed',1798523177,1798545602);
INSERT INTO "results" VALUES(3,20000000039,1,'[300, 3, "main", "push"]',11,'passed',1798524216,1798545602);
INSERT INTO "results" VALUES(3,20000000041,1,'[300, 3, "main", "push"]',12,'passed',1798525197,1798545602);
INSERT INTO "results" VALUES(3,20000000043,1,'[300, 3, "main", "push"]',13,'passed',1798526213,1798545602);
INSERT INTO "results" VALUES(3,20000000045,1,'[300, 3, "main", "push"]',14,'passed',1798527176,1798545602);
INSERT INTO "results" VALUES(3,20000000047,1,'[300, 3, "main", "push"]',15,'passed',1798528197,1798545602);
INSERT INTO "results" VALUES(3,20000000049,1,'[300, 3, "main", "push"]',16,'passed',1798529211,1798545602);
INSERT INTO "results" VALUES(3,20000000051,1,'[300, 3, "main", "push"]',17,'passed',1798530187,1798545602);
INSERT INTO "results" VALUES(3,20000000053,1,'[300, 3, "main", "push"]',18,'passed',1798531221,1798545602);
INSERT INTO "results" VALUES(3,20000000055,1,'[300, 3, "main", "push"]',19,'passed',1798532219,1798545602);
INSERT INTO "results" VALUES(3,20000000057,1,'[300, 3, "main", "push"]',20,'passed',1798533177,1798545602);
INSERT INTO "results" VALUES(3,20000000059,1,'[300, 3, "main", "push"]',21,'passed',1798534177,1798545602);
INSERT INTO "results" VALUES(3,20000000061,1,'[300, 3, "main", "push"]',22,'passed',1798535202,1798545602);
INSERT INTO "results" VALUES(3,20000000063,1,'[300, 3, "main", "push"]',23,'passed',1798536221,1798545602);
INSERT INTO "results" VALUES(3,20000000065,1,'[300, 3, "main", "push"]',24,'passed',1798537491,1798545602);
INSERT INTO "results" VALUES(3,20000000067,1,'[300, 3, "main", "push"]',25,'passed',1798538480,1798545602);
INSERT INTO "results" VALUES(3,20000000069,1,'[300, 3, "main", "push"]',26,'passed',1798539494,1798545602);
INSERT INTO "results" VALUES(3,20000000071,1,'[300, 3, "main", "push"]',27,'passed',1798540466,1798545602);
INSERT INTO "results" VALUES(3,20000000073,1,'[300, 3, "main", "push"]',28,'passed',1798541480,1798545602);
INSERT INTO "results" VALUES(3,20000000075,1,'[300, 3, "main", "push"]',29,'passed',1798542496,1798545602);
INSERT INTO "results" VALUES(3,20000000077,1,'[300, 3, "main", "push"]',30,'passed',1798543500,1798545602);
INSERT INTO "results" VALUES(3,20000000079,1,'[300, 3, "main", "push"]',31,'passed',1798544481,1798545602);
INSERT INTO "results" VALUES(3,20000000081,1,'[300, 3, "main", "push"]',32,'passed',1798545481,1798545602);
INSERT INTO "results" VALUES(2,20000000087,1,'[202, 2, "main", "push"]',1,'failed',1798545575,1798545649);
CREATE TABLE saved_requests (
	id BIGINT NOT NULL, 
	request TEXT NOT NULL, 
	saved_at BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "saved_requests" VALUES(50237629873140153,'[{"key": "mute:0:1798459201:1798462801:slack:C4"}, {}]',1798545601);
INSERT INTO "saved_requests" VALUES(34786421377907815,'[{"key": "digest:1:1798533000:slack:C5"}, {}]',1798545602);
INSERT INTO "saved_requests" VALUES(69589391664248464,'[{"key": "commit:1:b7a65f43df6f1010c333e0641078b2c39d976115:slack:C1"}, {}]',1798545648);
INSERT INTO "saved_requests" VALUES(30777821123281553,'[{"key": "incident:run:4:20000000083:1:slack:C2"}, {}]',1798545603);
INSERT INTO "saved_requests" VALUES(66568715581399351,'[{"key": "stalled:2:20000000018:slack:C3"}, {}]',1798545603);
INSERT INTO "saved_requests" VALUES(34839685891039433,'[{"key": "run:3:20000000019:1:slack:C6"}, {}]',1798545603);
INSERT INTO "saved_requests" VALUES(64395585820544733,'[{"key": "failing-run:1:20000000012:1:slack:C1"}, {}]',1798545649);
INSERT INTO "saved_requests" VALUES(40245222415136545,'[{"key": "watch:failed:3e35ba5134f4fb2e:slack:D1"}, {}]',1798545649);
CREATE TABLE schedules (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	channel TEXT NOT NULL, 
	repos TEXT NOT NULL, 
	at TEXT NOT NULL, 
	tz TEXT NOT NULL, 
	every TEXT NOT NULL, 
	from_settings BIGINT NOT NULL, 
	since BIGINT NOT NULL, 
	covered_until BIGINT
);
INSERT INTO "schedules" VALUES(1,'slack:C5','["acme/engine"]','09:30','Europe/Berlin','day',0,1798459201,1798533000);
CREATE TABLE subscriptions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	channel TEXT NOT NULL, 
	repo TEXT NOT NULL, 
	triggers TEXT NOT NULL, 
	filters TEXT NOT NULL, 
	mentions TEXT NOT NULL, 
	from_settings BIGINT NOT NULL, 
	repo_id BIGINT, 
	since BIGINT NOT NULL
);
INSERT INTO "subscriptions" VALUES(1,'slack:C1','acme/widgets','["commits"]','{"workflow": ["CI"], "branch": [], "event": [], "actor": []}','["user:U5"]',0,1,1798459201);
INSERT INTO "subscriptions" VALUES(2,'slack:C2','cloud/*','["changes"]','{"workflow": [], "branch": [], "event": [], "actor": []}','[]',0,NULL,1798459201);
INSERT INTO "subscriptions" VALUES(3,'slack:C3','acme/gears','["stuck"]','{"workflow": [], "branch": [], "event": [], "actor": []}','["user:U6"]',0,2,1798459201);
INSERT INTO "subscriptions" VALUES(4,'slack:C4','acme/gears','["changes"]','{"workflow": [], "branch": [], "event": [], "actor": []}','[]',0,2,1798459201);
INSERT INTO "subscriptions" VALUES(5,'slack:C5','acme/engine','["all"]','{"workflow": [], "branch": [], "event": [], "actor": []}','[]',0,3,1798459201);
INSERT INTO "subscriptions" VALUES(6,'slack:C6','acme/engine','["slow"]','{"workflow": [], "branch": [], "event": [], "actor": []}','[]',0,3,1798459201);
INSERT INTO "subscriptions" VALUES(7,'slack:C6','acme/gone','["changes"]','{"workflow": [], "branch": [], "event": [], "actor": []}','[]',0,NULL,1798459201);
INSERT INTO "subscriptions" VALUES(8,'slack:C7','acme/gears','["failures"]','{"workflow": [], "branch": ["main", "!wip/*"], "event": [], "actor": []}','["user:U7"]',0,2,1798459201);
CREATE TABLE watched_attempts (
	watch_id BIGINT NOT NULL, 
	repo_id BIGINT NOT NULL, 
	run_id BIGINT NOT NULL, 
	attempt BIGINT NOT NULL, 
	stage TEXT NOT NULL, 
	PRIMARY KEY (watch_id, repo_id, run_id, attempt)
);
INSERT INTO "watched_attempts" VALUES(1,1,20000000012,1,'failed');
CREATE TABLE watches (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	asker TEXT NOT NULL, 
	repo_id BIGINT NOT NULL, 
	watch TEXT NOT NULL
);
INSERT INTO "watches" VALUES(1,'slack:U1',1,'{"user":"slack:U1","channel":"slack:C1","direct":"slack:D1","target":{"repo_id":1,"run_id":20000000012,"sha":"","pr":0,"actor":"","workflow_id":null},"name":"CI #1","since":1798545602,"id":0}');
CREATE INDEX results_by_lane ON results (repo_id, lane, number, run_id, attempt);
CREATE INDEX pending_deliveries ON messages (channel, id) WHERE state = 'pending';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('subscriptions',8);
INSERT INTO "sqlite_sequence" VALUES('schedules',1);
INSERT INTO "sqlite_sequence" VALUES('watches',1);
COMMIT;
