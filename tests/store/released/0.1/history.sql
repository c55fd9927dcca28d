BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'laptime','create_history','2026-12-25 20:57:38.814871+00:00');
CREATE TABLE etags (
    url TEXT PRIMARY KEY,
    etag TEXT NOT NULL,
    next_url TEXT,
    stored_at INTEGER NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "etags" VALUES('http://github.example.com/api/v3/repos/acme/widgets/actions/workflows?per_page=100','W/"1d642d9a196a8a2db6349328134c0e81"',NULL,1798232258,'{"workflows":[{"id":100,"name":"CI","path":".github/workflows/ci.yml"}]}');
CREATE TABLE jobs (
    run_key INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    status TEXT NOT NULL,
    conclusion TEXT,
    created_at INTEGER,
    started_at INTEGER,
    completed_at INTEGER,
    seen_at INTEGER NOT NULL,
    ran INTEGER NOT NULL,
    labels TEXT NOT NULL,
    PRIMARY KEY (run_key, id)
) WITHOUT ROWID;
INSERT INTO "jobs" VALUES(1,20000000006,'build',1,'completed','success',1790003600,1790003600,1790004200,1798232258,1,'["ubuntu-latest"]');
INSERT INTO "jobs" VALUES(1,20000000007,'lint',1,'completed','failure',1790003600,1790003600,1790003660,1798232258,1,'["ubuntu-latest"]');
INSERT INTO "jobs" VALUES(1,20000000008,'build',2,'completed','success',1790007200,1790003600,1790004200,1798232258,1,'["ubuntu-latest"]');
INSERT INTO "jobs" VALUES(1,20000000009,'lint',2,'completed','success',1790007200,1790007200,1790007320,1798232258,1,'["ubuntu-latest"]');
INSERT INTO "jobs" VALUES(2,20000000003,'build',1,'completed','success',1790000000,1790000000,1790000500,1798232258,1,'["ubuntu-latest"]');
INSERT INTO "jobs" VALUES(2,20000000004,'lint',1,'completed','success',1790000000,1790000000,1790000040,1798232258,1,'["ubuntu-latest"]');
CREATE TABLE repo_names (
    host TEXT NOT NULL,
    name TEXT NOT NULL COLLATE NOCASE,
    repo_id INTEGER NOT NULL,
    PRIMARY KEY (host, name)
);
INSERT INTO "repo_names" VALUES('github.example.com','acme/widgets',1);
CREATE TABLE repos (
    host TEXT NOT NULL,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    public INTEGER NOT NULL,
    default_branch TEXT NOT NULL,
    checked_at INTEGER NOT NULL,
    listed_back_to INTEGER,
    listed_at INTEGER,
    PRIMARY KEY (host, id)
);
INSERT INTO "repos" VALUES('github.example.com',1,'acme/widgets',1,'main',1798232258,NULL,NULL);
CREATE TABLE runs (
    key INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    id INTEGER NOT NULL,
    repo_id INTEGER NOT NULL,
    repo TEXT NOT NULL,
    number INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    workflow_id INTEGER NOT NULL,
    workflow TEXT NOT NULL,
    workflow_file TEXT NOT NULL,
    title TEXT NOT NULL,
    branch TEXT NOT NULL,
    head_repo_id INTEGER NOT NULL,
    sha TEXT NOT NULL,
    event TEXT NOT NULL,
    actor TEXT NOT NULL,
    status TEXT NOT NULL,
    conclusion TEXT,
    url TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    started_at INTEGER,
    updated_at INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    over INTEGER NOT NULL,
    settled_attempt INTEGER NOT NULL DEFAULT 0,
    has_rows INTEGER NOT NULL DEFAULT 0,
    previous_known INTEGER NOT NULL DEFAULT 0,
    UNIQUE (host, repo_id, id)
);
INSERT INTO "runs" VALUES(1,'github.example.com',20000000005,1,'acme/widgets',2,2,100,'CI','ci.yml','Größe: fix the widget','main',1,'3e5347cc7db0401471eec144de880e3a4923946a','push','author','completed','success','https://github.com/acme/widgets/actions/runs/20000000005',1790003600,1790007200,1790007320,1798232258,1,2,1,1);
INSERT INTO "runs" VALUES(2,'github.example.com',20000000002,1,'acme/widgets',1,1,100,'CI','ci.yml','Fix the widget','main',1,'fb59fbccf770eb7c757b6922c7c7c4401db83d7d','push','author','completed','success','https://github.com/acme/widgets/actions/runs/20000000002',1790000000,1790000000,1790000500,1798232258,1,1,1,0);
INSERT INTO "runs" VALUES(3,'github.example.com',20000000010,1,'acme/widgets',3,1,100,'CI','ci.yml','Fix the widget','main',1,'b356c4565f29e26c085a15e11725c21143991502','push','author','completed','failure','https://github.com/acme/widgets/actions/runs/20000000010',1798232228,1798232228,1798232258,1798232258,1,0,0,0);
CREATE TABLE steps (
    run_key INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    job_id INTEGER NOT NULL,
    steps TEXT NOT NULL,
    PRIMARY KEY (run_key, job_id)
);
INSERT INTO "steps" VALUES(1,20000000006,'[[1,"Install","success",100],[2,"Test","success",500]]');
INSERT INTO "steps" VALUES(1,20000000007,'[[1,"Run","failure",60]]');
INSERT INTO "steps" VALUES(1,20000000008,'[[1,"Install","success",100],[2,"Test","success",500]]');
INSERT INTO "steps" VALUES(1,20000000009,'[[1,"Run","success",120]]');
INSERT INTO "steps" VALUES(2,20000000003,'[[1,"Install","success",100],[2,"Test","success",400]]');
INSERT INTO "steps" VALUES(2,20000000004,'[[1,"Run","success",40]]');
CREATE TABLE workflows (
    host TEXT NOT NULL,
    repo_id INTEGER NOT NULL,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (host, repo_id, id)
);
INSERT INTO "workflows" VALUES('github.example.com',1,100,'CI','.github/workflows/ci.yml');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX runs_by_creation ON runs (host, repo_id, created_at, id);
CREATE INDEX runs_by_workflow ON runs (host, repo_id, workflow_id, created_at, id);
CREATE INDEX runs_by_branch ON runs (host, repo_id, workflow_id, branch, created_at, id);
CREATE INDEX runs_by_update ON runs (host, repo_id, updated_at);
CREATE INDEX runs_by_commit ON runs (host, repo_id, sha);
COMMIT;
