BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'laptime','create_state','2026-12-25 20:57:38.888124+00:00');
CREATE TABLE announced_shifts (
    channel TEXT NOT NULL,
    job TEXT NOT NULL,
    through INTEGER NOT NULL,
    delivery_key TEXT NOT NULL,
    PRIMARY KEY (channel, job)
);
INSERT INTO "announced_shifts" VALUES('slack:C1','[1, 100, "main", "build"]',1790003600,'run:1:20000000010:1:slack:C1');
CREATE TABLE channel_repos (
    channel TEXT PRIMARY KEY,
    repo_id INTEGER NOT NULL,
    workflow_id INTEGER
);
INSERT INTO "channel_repos" VALUES('slack:C1',1,100);
CREATE TABLE cursors (
    repo_id INTEGER PRIMARY KEY,
    polled_at INTEGER NOT NULL,
    newest_run_id INTEGER NOT NULL,
    unfinished TEXT NOT NULL
);
INSERT INTO "cursors" VALUES(1,1798232258,20000000010,'[]');
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    channel TEXT NOT NULL,
    notice TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',
    tries INTEGER NOT NULL DEFAULT 0,
    unsure INTEGER NOT NULL DEFAULT 0,
    due_at REAL NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL
);
INSERT INTO "deliveries" VALUES(1,'run:1:20000000010:1:slack:C1','slack:C1','{"repo_id":1,"run_id":20000000010,"attempt":1,"outcome":"failed","workflow":"CI","number":3,"url":"https://github.com/acme/widgets/actions/runs/20000000010","turn":"broke","broken_for":null,"pings":["user:U7"],"wanted":true,"watch_slow":false,"kind":"run"}','pending',0,0,0.0,1798232258);
INSERT INTO "deliveries" VALUES(2,'digest:1:1790086400:slack:C1','slack:C1','{"repos":["acme/*"],"since":1790000000,"until":1790086400,"tz":"Europe/Berlin","kind":"digest"}','pending',0,0,0.0,1798232259);
INSERT INTO "deliveries" VALUES(3,'catch-up:1:slack:C2','slack:C2','{"notices":[{"repo_id":1,"run_id":20000000010,"attempt":1,"outcome":"failed","workflow":"CI","number":3,"url":"https://github.com/acme/widgets/actions/runs/20000000010","turn":"broke","broken_for":null,"pings":["user:U7"],"wanted":true,"watch_slow":false,"kind":"run"}],"kind":"catch_up"}','pending',0,0,0.0,1798232259);
CREATE TABLE inbox (
    repo_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    run TEXT NOT NULL,
    heard_at INTEGER NOT NULL,
    PRIMARY KEY (repo_id, run_id, attempt)
);
INSERT INTO "inbox" VALUES(1,20000000012,1,'{"id": 20000000012, "repo_id": 1, "repo": "acme/widgets", "number": 4, "attempt": 1, "workflow_id": 100, "workflow": "CI", "workflow_file": "ci.yml", "title": "Fix the widget", "branch": "main", "head_repo_id": 1, "sha": "b7a65f43df6f1010c333e0641078b2c39d976115", "event": "push", "actor": "author", "status": "completed", "conclusion": "success", "url": "https://github.com/acme/widgets/actions/runs/20000000012", "created_at": 1798232199, "started_at": 1798232199, "updated_at": 1798232259, "seen_at": 1798232259, "private": false, "settled_attempt": 0, "has_rows": false, "jobs": []}',1798232259);
CREATE TABLE pauses (
    channel TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    retry_at INTEGER NOT NULL
);
INSERT INTO "pauses" VALUES('slack:C2','The channel is archived (is_archived). Unarchive it.',1790000000);
CREATE TABLE results (
    repo_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    lane TEXT NOT NULL,
    number INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    finished_at INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL,
    PRIMARY KEY (repo_id, run_id, attempt)
);
INSERT INTO "results" VALUES(1,20000000002,1,'[100, 1, "main", "push"]',1,'passed',1790000500,1798232258);
INSERT INTO "results" VALUES(1,20000000005,2,'[100, 1, "main", "push"]',2,'passed',1790007320,1798232258);
INSERT INTO "results" VALUES(1,20000000010,1,'[100, 1, "main", "push"]',3,'failed',1798232258,1798232258);
CREATE TABLE saved_requests (
    id INTEGER PRIMARY KEY,
    request TEXT NOT NULL,
    saved_at INTEGER NOT NULL
);
INSERT INTO "saved_requests" VALUES(57692118857772778,'[{"runs": "1", "repo": "acme/widgets"}, {}]',1798232258);
CREATE TABLE schedules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL,
    repos TEXT NOT NULL COLLATE NOCASE,
    at TEXT NOT NULL,
    tz TEXT NOT NULL,
    every TEXT NOT NULL,
    from_settings INTEGER NOT NULL,
    since INTEGER NOT NULL,
    covered_until INTEGER,
    UNIQUE (channel, repos, at, tz, every, from_settings)
);
INSERT INTO "schedules" VALUES(1,'slack:C1','["acme/*"]','09:30','Europe/Berlin','weekday',0,1798232258,1790086400);
CREATE TABLE subscriptions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL,
    repo TEXT NOT NULL COLLATE NOCASE,
    triggers TEXT NOT NULL,
    filters TEXT NOT NULL,
    mentions TEXT NOT NULL,
    from_settings INTEGER NOT NULL,
    repo_id INTEGER,
    since INTEGER NOT NULL,
    UNIQUE (channel, repo, triggers, filters, mentions, from_settings)
);
INSERT INTO "subscriptions" VALUES(1,'slack:C1','acme/widgets','["failures"]','{"workflow": [], "branch": ["main", "!wip/*"], "event": [], "actor": []}','["user:U7"]',0,1,1798232258);
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX results_by_lane ON results (repo_id, lane, number, run_id, attempt);
CREATE INDEX pending_deliveries ON deliveries (channel, id) WHERE state = 'pending';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('subscriptions',1);
INSERT INTO "sqlite_sequence" VALUES('schedules',1);
COMMIT;
