--
-- PostgreSQL database dump
--

SET statement_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SELECT pg_catalog.set_config('search_path', '', false);

CREATE EXTENSION IF NOT EXISTS plpgsql WITH SCHEMA pg_catalog;
COMMENT ON EXTENSION plpgsql IS 'PL/pgSQL procedural language';
CREATE EXTENSION IF NOT EXISTS not_installed_here;

CREATE TABLE public."DBS" ("DB_ID" bigint, "NAME" text, "DB_LOCATION_URI" text, "OWNER_NAME" text);
ALTER TABLE public."DBS" OWNER TO jenkins;
CREATE TABLE public."TBLS" (
    "TBL_ID" bigint PRIMARY KEY,
    "DB_ID" bigint,
    "TBL_NAME" text,
    "OWNER" text
);
ALTER TABLE public."TBLS" OWNER TO admin;
CREATE TABLE public."TABLE_PARAMS" ("TBL_ID" bigint, "PARAM_KEY" text, "PARAM_VALUE" text);
CREATE TABLE public."PARTITION_PARAMS" ("PART_ID" bigint, "PARAM_KEY" text, "PARAM_VALUE" text);

COPY public."DBS" ("DB_ID", "NAME", "DB_LOCATION_URI", "OWNER_NAME") FROM stdin;
1	jenkins	hdfs://localhost:20500/user/jenkins/jenkins.db	jenkins
\.

COPY public."TBLS" ("TBL_ID", "DB_ID", "TBL_NAME", "OWNER") FROM stdin;
1	1	jenkins	jenkins
2	1	jenkins_builds	\N
\.

COPY public."TABLE_PARAMS" ("TBL_ID", "PARAM_KEY", "PARAM_VALUE") FROM stdin;
1	cache_directive_id	7
1	comment	构建 by jenkins; it's\ta tab
2	iceberg.catalog_location	/test-warehouse/ice
\.

COPY public."PARTITION_PARAMS" ("PART_ID", "PARAM_KEY", "PARAM_VALUE") FROM stdin;
1	cache_directive_id	8
\.

-- EXTRA

REVOKE ALL ON SCHEMA public FROM postgres;
GRANT ALL ON SCHEMA public TO jenkins;

--
-- PostgreSQL database dump complete
--
