"""The examples of `/docs`. On a new installation they work together, from the top of the page to the bottom."""

from typing import Any

TAGS = ("venues", "check-ins", "events", "users", "recommendations", "admin", "experiments", "operations")
_CAFE = {
    "lat": 40.75,
    "lon": -73.99,
    "name": "Corner Cafe",
    "categories": ["Cafe"],
    "attributes": {"price": 2, "diet:vegetarian": "yes"},
}
_OTHERS = [
    _CAFE | {"id": "v18", "lat": 40.751, "name": "Canal Bakery", "categories": ["Bakery", "Cafe"]},
    _CAFE | {"id": "v19", "lat": 40.752, "name": "Lantern Noodles", "categories": ["Noodle Bar"]},
]
# These are enough check-ins to train a model on.
_VISITS = [
    {"user": user, "venue": f"v{17 + day % 3}", "time": f"2026-01-0{day}T08:30:00-05:00"}
    for user in ("u42", "u7", "guest-1")
    for day in range(1, 6)
]
_TRIAL = {"name": "more-variety"}
# Each operation has examples of its parameters, and of its `body`.
EXAMPLES: dict[str, dict[str, Any]] = {
    "put_venue": {"id": "v17", "body": _CAFE},
    "patch_venue": {"id": "v17", "body": {"description": "A small roaster.", "attributes": {"partner": True}}},
    "get_venue": {"id": "v17"},
    "put_venues": {"body": {"venues": _OTHERS}},
    "post_checkin": {"body": {"user": "u42", "venue": "v17", "id": "visit-1001"}},
    "list_checkins": {"user": "u42"},
    "post_checkins": {"body": {"checkins": _VISITS}},
    "delete_checkin": {"id": "visit-1001"},
    "post_event": {"body": {"user": "u42", "venue": "v17", "type": "save", "id": "event-1001"}},
    "list_events": {"user": "u42"},
    "post_events": {"body": {"events": [{"user": "u42", "venue": "v18", "type": "rate", "value": 5}]}},
    "delete_event": {"id": "event-1001"},
    "get_user": {"id": "u42"},
    "put_user": {"id": "u42", "body": {"likes": {"categories": ["Bakery"]}, "home": {"lat": 40.75, "lon": -73.99}}},
    "delete_user": {"id": "u7"},
    "merge_user": {"id": "guest-1", "body": {"into": "u43"}},
    "rank": {"body": {"user": "u42", "venues": ["v17", "v18", "v19"]}},
    "correct_category": {"category": "Bakery", "body": {"kind": "shop"}},
    "undo_correction": {"category": "Bakery"},
    "put_surface": {
        "name": "lunch",
        "body": {"parameters": {"kind": ["food"], "k": 5}, "boosts": [{"filter": "partner = true", "factor": 3}]},
    },
    "get_surface": {"name": "lunch"},
    "delete_surface": {"name": "lunch"},
    "retrain": {"body": {"epochs": 2, "force": True}},
    "start_experiment": {
        "body": _TRIAL
        | {"surface": "outing", "variants": [{"name": "live"}, {"name": "varied", "parameters": {"diversity": 0.5}}]}
    },
    "get_experiment_rows": _TRIAL,
    "get_experiment": _TRIAL,
    "stop_experiment": _TRIAL | {"body": {"promote": "varied"}},
    "delete_experiment": _TRIAL,
}
# The service generates these values, so a reader copies them from an earlier answer. Each tuple names that answer's
# operation, the parameter to fill, and a JSON pointer to the value.
COPIED = {
    "get_job": ("retrain", "id", "/id"),
    "cancel_job": ("retrain", "id", "/id"),
    "activate_model": ("list_models", "version", "/items/0/version"),
    "delete_model": ("list_models", "version", "/items/0/version"),
}


def add_examples(spec: dict[str, Any]) -> None:
    spec["tags"] = [{"name": tag} for tag in TAGS]
    operations = {each["operationId"]: each for path in spec["paths"].values() for each in path.values()}
    for name, example in EXAMPLES.items():
        for parameter in operations[name].get("parameters", ()):
            if parameter["name"] in example:
                parameter["example"] = example[parameter["name"]]
        if "body" in example:
            operations[name]["requestBody"]["content"]["application/json"]["example"] = example["body"]
    for name, (source, parameter, pointer) in COPIED.items():
        answer = operations[source]["responses"][min(operations[source]["responses"])]
        link = {"operationId": name, "parameters": {parameter: f"$response.body#{pointer}"}}
        answer.setdefault("links", {})[name] = link
        operations[name]["parameters"][0]["description"] = (
            f"Copy it from the answer of {operations[source]['summary']}."
        )
