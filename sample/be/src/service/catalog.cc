#include "service/catalog.h"

#include <metastore-fields.h>

#include <cstring>
#include <stdexcept>

#include "rpc/thrift.h"
#include "service/flags.h"

namespace sample {
namespace {

using namespace field;

Value Metastore(const std::string& method, const std::vector<Value>& arguments) {
  return Call(Port("metastore_port"), method, arguments);
}

// The database and the table of DB.TABLE.
std::vector<Value> Name(const std::string& qualified) {
  Strings parts = Split(qualified, '.');
  if (parts.size() != 2) throw std::runtime_error("name a table as DB.TABLE: " + qualified);
  return {String(parts[0]), String(parts[1])};
}

Value NewTable(const Strings& words) {
  Value columns{Value::LIST};
  Value properties{Value::MAP, "", {String("EXTERNAL"), String("TRUE")}};
  size_t i = 3;
  std::string location;
  for (; i + 1 < words.size() && words[i] != "tblproperties"; i += 2) {
    if (words[i] == "location") {
      location = words[i + 1];
      continue;
    }
    columns.children.push_back(
        Struct({Field(COLUMN_NAME, String(words[i])), Field(COLUMN_TYPE, String(words[i + 1]))}));
  }
  while (++i < words.size()) properties.children.push_back(String(words[i]));
  Value serde = Struct({Field(SERDE_LIBRARY, String("org.apache.hadoop.hive.serde2.OpenCSVSerde"))});
  Value storage = Struct({Field(STORAGE_COLUMNS, columns), Field(STORAGE_SERDE, serde)});
  if (!location.empty()) {
    if (Flag("allow_table_locations") != "true") {
      throw std::runtime_error("a table with a location needs catalogd's -allow_table_locations");
    }
    storage.children.push_back(Field(STORAGE_LOCATION, String(Flag("default_fs") + location)));
  }
  return Struct({
      Field(TABLE_DATABASE, Name(words[2])[0]),
      Field(TABLE_NAME, Name(words[2])[1]),
      Field(TABLE_OWNER, String(Flag("user"))),
      Field(TABLE_STORAGE, storage),
      Field(TABLE_PARAMETERS, properties),
      Field(TABLE_TYPE, String("EXTERNAL_TABLE")),
  });
}

Value Storage(const std::string& table) {
  Value request = Struct({Field(REQUEST_DATABASE, Name(table)[0]), Field(REQUEST_TABLE, Name(table)[1])});
  return Metastore("get_table_req", {request})[0][RESULT_TABLE][TABLE_STORAGE];
}

Strings Texts(const Value& list) {
  Strings texts;
  for (const Value& item : list.children) texts.push_back(item.bytes);
  return texts;
}

}  // namespace

Strings Words(const std::string& sql) {
  Strings words(1);
  for (char c : sql) {
    if (!strchr(" \t\n(),;='", c)) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

Strings RunCatalogStatement(const std::string& sql) {
  Strings words = Words(sql);
  std::string verb = words.size() < 2 ? "" : words[0] + " " + words[1];
  if (verb == "create database" && words.size() == 3) {
    return Texts(Metastore("create_database", {Struct({Field(DATABASE_NAME, String(words[2]))})}));
  }
  if (verb == "create table" && words.size() > 4) {
    return Texts(Metastore("create_table", {NewTable(words)}));
  }
  if (verb == "drop table" && words.size() == 3) return Texts(Metastore("drop_table", Name(words[2])));
  if (verb == "show databases") return Texts(Metastore("get_all_databases", {})[0]);
  if (verb == "show tables" && words.size() == 4) {
    return Texts(Metastore("get_all_tables", {String(words[3])})[0]);
  }
  if (verb == "show location" && words.size() == 3) return {Storage(words[2])[STORAGE_LOCATION].bytes};
  if (words.size() == 2 && words[0] == "describe") {
    Value storage = Storage(words[1]);
    Strings rows;
    for (const Value& column : storage[STORAGE_COLUMNS].children) {
      rows.push_back(column[COLUMN_NAME].bytes + "," + column[COLUMN_TYPE].bytes);
    }
    return rows;
  }
  throw std::runtime_error("the sample does not understand: " + sql);
}

}  // namespace sample
