// catalogd's work: statements about tables, carried out by the Hive Metastore.
#pragma once

#include "common/text.h"

namespace sample {

// The words of a statement. Punctuation and quotes only separate them.
Strings Words(const std::string& sql);

// Runs one of these and returns its result, a line a row:
//   create database DB
//   create table DB.TABLE (COLUMN TYPE, ...) [tblproperties ('KEY'='VALUE', ...)]
//   drop table DB.TABLE
//   show databases
//   show tables in DB
//   describe DB.TABLE
//   show location DB.TABLE
Strings RunCatalogStatement(const std::string& sql);

}  // namespace sample
