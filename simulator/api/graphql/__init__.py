"""GraphQL, executed by graphql-core against the served part of GitHub's schema."""

from functools import cache, lru_cache, partial
from importlib.resources import files
from typing import TYPE_CHECKING

from simulator.http.messages import Reply
from simulator.http.routing import Call, route
from simulator.state.refusals import Json

if TYPE_CHECKING:
    from graphql import DocumentNode, GraphQLError, GraphQLSchema


@route("POST /graphql")
def graphql(call: Call) -> Reply:
    # Loaded on first use, since many runs of the simulator never need it.
    from graphql import execute_sync

    from simulator.api.graphql.objects import enqueue, repository

    variables = call.field("variables", dict, {})
    home = call.world.repo_names.get(f"{variables.get('owner')}/{variables.get('name')}".lower())
    has_stacks = not (home and home.quirks.no_native_stacks)
    document, mistakes = _read(call.field("query", str), has_stacks)
    if document is None:
        return Reply(200, {"errors": mistakes})
    root = {"repository": partial(repository, call), "enqueuePullRequest": partial(enqueue, call)}
    result = execute_sync(schema(has_stacks), document, root, variable_values=variables)
    if bugs := [e for e in result.errors or () if e.path and "type" not in (e.extensions or {})]:
        raise bugs[0]
    errors = {"errors": list(map(_shown, result.errors))} if result.errors else {}
    return Reply(200, {"data": result.data, **errors})


@cache
def schema(has_stacks: bool = True) -> "GraphQLSchema":
    from graphql import GraphQLInt, GraphQLObjectType, build_schema

    # GitHub's ids have outgrown the 32 bits of an Int, and it sends them all the same.
    GraphQLInt.coerce_output_value = int
    built = build_schema(files(__name__).joinpath("served.graphql").read_text())
    pull = built.type_map["PullRequest"]
    if isinstance(pull, GraphQLObjectType) and not has_stacks:
        del pull.fields["stack"]
    return built


@lru_cache(maxsize=64)
def _read(query: str, has_stacks: bool) -> tuple["DocumentNode | None", list[Json]]:
    from graphql import GraphQLError, parse, validate

    try:
        document = parse(query)
    except GraphQLError as error:
        return None, [_shown(error)]
    mistakes = list(map(_shown, validate(schema(has_stacks), document)))
    return None if mistakes else document, mistakes


def _shown(error: "GraphQLError") -> Json:
    """GitHub puts an error's type beside its message. A query that is not valid has none."""
    return {"message": error.message, "path": error.path, **(error.extensions or {})}
