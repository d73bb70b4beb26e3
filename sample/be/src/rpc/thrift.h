// Thrift's binary protocol, without generated code: a value is a tree.
#pragma once

#include "common/text.h"

namespace sample {

struct Value {
  enum Type : char { BOOL = 2, BYTE, DOUBLE, I16 = 6, I32 = 8, I64 = 10, STRING, STRUCT, MAP, SET, LIST };

  Type type;
  // A string's text, or a number's bytes.
  std::string bytes = {};
  // A struct's fields, a list's items, or a map's keys and values in turn.
  std::vector<Value> children = {};
  // Set on the fields of a struct.
  short id = 0;

  // The field with that id. It throws if there is none.
  const Value& operator[](short field) const;
};

Value String(const std::string& text);
Value Struct(const std::vector<Value>& fields);
Value Field(short id, Value value);

std::string Encode(const Value& value);
// Takes one value from the front of `bytes`. It throws std::out_of_range if they end too soon.
Value Decode(Value::Type type, std::string& bytes);
// Calls a method and returns its result struct. A declared exception is thrown with its message.
Value Call(int port, const std::string& method, const std::vector<Value>& arguments);

}  // namespace sample
