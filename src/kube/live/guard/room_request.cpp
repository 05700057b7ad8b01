#include "kube/live/guard/room_request.h"

#include "document/writer.h"
#include "kube/model/decode.h"

namespace berth::kube {

RoomRequest decode_review(Value review) {
  const Value asked = review.require("request");
  const Value object = asked["object"];
  const Value metadata = object["metadata"];
  RoomRequest request{
      .review = std::string(asked.require("uid").string()),
      .pod = {Symbol(asked["namespace"].string()), Symbol(metadata["name"].string())},
      .uid = std::string(metadata["uid"].string()),
      .is_dry_run = asked["dryRun"].boolean(),
      .signature = std::string(asked["options"]["fieldManager"].string())};
  const std::string_view kind = asked["kind"]["kind"].string();
  if (asked["operation"].string() != "CREATE") return request;
  if (kind == "Binding") request.node = Symbol(object["target"]["name"].string());
  if (kind != "Pod" || !object["spec"]["nodeName"]) return request;
  try {
    request.created =
        std::get<Pod>(Decoder(request.pod.ns).decode(*find_kind("Pod", "v1"), object));
    request.node = request.created->node;
  } catch (const InputError&) {
    request.created.reset();
  }
  return request;
}

std::string answer_review(const std::string& review, const Ruling& ruling) {
  const std::string& refusal = ruling.refusal;
  Writer body;
  body.begin_object().field("apiVersion", "admission.k8s.io/v1").field("kind", "AdmissionReview");
  body.key("response").object([&] {
    body.field("uid", review).field("allowed", refusal.empty());
    if (refusal.empty()) return;
    body.key("status").object([&] {
      body.field("code", ruling.is_name_taken ? 409 : 403);
      body.field("reason", ruling.is_name_taken ? "AlreadyExists" : "Forbidden");
      body.field("message", refusal);
    });
  });
  return body.end_object().take();
}

}  // namespace berth::kube
