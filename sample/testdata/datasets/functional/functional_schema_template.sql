====
---- BASE_TABLE_NAME
birds
---- CREATE
create table {db_name}{db_suffix}.birds (id int, name string, wingspan_cm int);
---- LOAD
{impala_home}/testdata/target/functional.db/birds
====
---- BASE_TABLE_NAME
squares
---- CREATE
create table {db_name}{db_suffix}.squares (n int, square int);
---- LOAD
{impala_home}/testdata/target/functional.db/squares
====
---- BASE_TABLE_NAME
flock
---- CREATE
create table {db_name}{db_suffix}.flock (id int, name string, wingspan_cm int) location '/test-warehouse/functional.db/birds';
====
