-- A database as schema version 1 wrote it. Every release must open it, so it never changes.
CREATE TABLE berth_records (kind VARCHAR(16) NOT NULL, name VARCHAR(255) NOT NULL, revision BIGINT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (kind, name));
INSERT INTO "berth_records" VALUES('provider','cc40c8f3-260d-416c-9030-0ff77a24c9f3',3,'{"name":"host","generation":2,"modified":1798228443,"inventories":{},"traits":[],"aggregates":[]}');
INSERT INTO "berth_records" VALUES('provider','417156d6-abea-43a0-9821-c90da6e8de99',11,'{"name":"card","generation":5,"parent":"cc40c8f3-260d-416c-9030-0ff77a24c9f3","modified":1798228443,"inventories":{"CUSTOM_WIDGET":{"total":10,"reserved":2,"min_unit":1,"max_unit":2147483647,"step_size":1,"allocation_ratio":1.5}},"traits":["CUSTOM_FAST"],"aggregates":["233fc37d-544f-46a0-960a-ee1939f8714f"]}');
INSERT INTO "berth_records" VALUES('resource_class','CUSTOM_WIDGET',5,'{}');
INSERT INTO "berth_records" VALUES('trait','CUSTOM_FAST',6,'{}');
INSERT INTO "berth_records" VALUES('consumer','12e6cb1b-d3b6-41ba-8adf-1fc2aec8f234',11,'{"project":"project","user":"user","type":"INSTANCE","generation":1,"allocations":{"417156d6-abea-43a0-9821-c90da6e8de99":{"resources":{"CUSTOM_WIDGET":3}}}}');
INSERT INTO "berth_records" VALUES('provider','003330b8-8e74-46d2-a920-13e59c86f986',15,'');
CREATE TABLE berth_state (id INTEGER PRIMARY KEY, schema_version BIGINT NOT NULL, revision BIGINT NOT NULL, horizon BIGINT NOT NULL);
INSERT INTO "berth_state" VALUES(1,1,15,0);
CREATE INDEX berth_log ON berth_records (revision);
