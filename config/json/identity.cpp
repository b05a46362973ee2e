#include "config/json/identity.h"

#include <fmt/format.h>

#include <map>

#include "engine/limits.h"

namespace pl {
namespace {

/// In the order of their keys, and without those that are null.
std::map<std::string, const Json*> items_of(const Json& object) {
  std::map<std::string, const Json*> items;
  for (const auto& item : object.items()) {
    if (!item.value().is_null()) items[item.key()] = &item.value();
  }
  return items;
}

void add_tensor(Digest& digest, const Json& written, const Tensor& tensor, bool is_live) {
  if (is_live) return add_json(digest, written);
  spend_work(static_cast<double>(tensor.size()));
  digest.add_word(tensor.rank());
  for (const Index size : tensor.shape()) digest.add_word(size);
  for (Index i = 0; i < tensor.size(); ++i) digest.add_number(tensor.at(i));
}

void add_key(Digest& digest, const Json& node, const std::string& key, const OpSpec& op,
             const NodeRequest& request) {
  digest.add_bytes(key);
  const auto attribute = std::find_if(op.attributes.begin(), op.attributes.end(),
                                      [&](const Attribute& known) { return known.name == key; });
  const AttributeKind kind = attribute == op.attributes.end() ? AttributeKind::Text : attribute->kind;
  if (kind == AttributeKind::Tensor) {
    add_tensor(digest, node[key], request.get<Tensor>(key), request.live.contains(key));
  } else if (kind == AttributeKind::TensorMap) {
    for (const auto& [name, tensor] : request.get<std::map<std::string, Tensor>>(key)) {
      digest.add_bytes(name);
      add_tensor(digest, node[key][name], tensor, request.live.contains(fmt::format("{}.{}", key, name)));
    }
  } else if (kind == AttributeKind::Bands) {
    // Here the order of the keys is that of the channels.
    add_json(digest, request.get<std::vector<double>>(key));
  } else if (kind != AttributeKind::File) {
    add_json(digest, node[key]);
  }
}

}  // namespace

void add_json(Digest& digest, const Json& value) {
  if (value.is_number()) return digest.add_number(value.get<double>());
  if (value.is_string()) return digest.add_bytes(value.get<std::string>());
  if (value.is_primitive()) return digest.add_bytes(value.dump());
  if (value.is_array()) {
    digest.add_word(value.size());
    for (const Json& item : value) add_json(digest, item);
    return;
  }
  for (const auto& [key, item] : items_of(value)) {
    digest.add_bytes(key);
    add_json(digest, *item);
  }
}

void add_node(Digest& digest, const Json& node, const OpSpec& op, const NodeRequest& request) {
  for (const auto& item : items_of(node)) add_key(digest, node, item.first, op, request);
}

void add_settings(Digest& digest, const Json& node, const OpSpec& op, const NodeRequest& request) {
  for (const auto& item : items_of(node)) {
    const std::string& key = item.first;
    if (key != "name" && key != "inputs" && key != "labels") add_key(digest, node, key, op, request);
  }
}

}  // namespace pl
