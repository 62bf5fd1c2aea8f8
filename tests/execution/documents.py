"""Generates valid documents, with variables, from the schema."""

from functools import partial

from graphql import (
    GraphQLEnumType,
    GraphQLInputObjectType,
    get_named_type,
    is_abstract_type,
    is_leaf_type,
    is_required_argument,
    is_required_input_field,
)
from hypothesis import strategies as st

CONDITIONS = {"$a": "Boolean!", "$b": "Boolean!", "$c": "Boolean = true", "$size": "Int"}
DIRECTIVES = [""] * 12 + [
    f"@{directive}(if: {value})"
    for directive in ("skip", "include")
    for value in ("true", "false", "$a", "$b", "$c")
]
LITERALS = {"String": '"x"', "ID": '"1"', "Int": "2", "Boolean": "true", "FeedKey": '"home"'}

variables = st.fixed_dictionaries(
    {"a": st.booleans(), "b": st.booleans()},
    optional={"c": st.sampled_from([True, False, None]), "size": st.sampled_from([None, 1, 3])},
)


def literal_of(type_):
    named = get_named_type(type_)
    if isinstance(named, GraphQLInputObjectType):
        required = (item for item in named.fields.items() if is_required_input_field(item[1]))
        return "{" + " ".join(f"{name}: {literal_of(f.type)}" for name, f in required) + "}"
    if isinstance(named, GraphQLEnumType):
        return next(iter(named.values))
    return LITERALS[named.name]


class Writer:
    def __init__(self, schema, random):
        self.schema = schema
        self.random = random
        self.fragments = []

    def document(self, kind, root_fields):
        root = getattr(self.schema, f"{kind}_type")
        names = root_fields or list(root.fields)
        if kind == "subscription":
            body = self.field(root, names[0], 5, directive="")
        else:
            chosen = self.random.choices(names, k=self.random.randint(1, 2))
            body = " ".join(self.field(root, name, 5, self.directive()) for name in chosen)
        return self.operation(kind, body)

    def operation(self, kind, body):
        text = f"{{ {body} }} " + " ".join(text for _, _, text in self.fragments)
        used = ", ".join(f"{name}: {type_}" for name, type_ in CONDITIONS.items() if name in text)
        return f"{kind} ({used}) {text}" if used else f"{kind} {text}"

    def is_offered(self, type_, name):
        return True

    def directive(self):
        return self.random.choice(DIRECTIVES)

    def selections(self, type_, depth):
        count = self.random.randint(1, 4)
        return "{ " + " ".join(self.selection(type_, depth) for _ in range(count)) + " }"

    def selection(self, type_, depth):
        choice = self.random.random()
        if depth > 0 and choice < (0.7 if is_abstract_type(type_) else 0.15):
            return self.fragment(type_, depth)
        objects = [n for n, f in type_.fields.items() if not is_leaf_type(get_named_type(f.type))]
        offered = list(filter(partial(self.is_offered, type_), objects))
        if depth > 0 and offered and choice > 0.55:
            name = self.random.choice(offered)
        else:
            name = self.random.choice(
                [n for n in type_.fields if n not in objects] + ["__typename"]
            )
        return self.field(type_, name, depth, self.directive())

    def field(self, parent, name, depth, directive):
        definition = self.schema.get_field(parent, name)
        arguments = [
            f"{argument}: {literal_of(value.type)}"
            for argument, value in definition.args.items()
            if is_required_argument(value)
        ]
        # An alias names its field and its arguments, so that equal keys can always merge.
        alias = self.random.choice(["", "", "", f"x_{name}: ", f"y_{name}: "])
        if name == "reason":  # Two events have one, of different types.
            alias = f"{parent.name}_reason: "
        if "first" in definition.args and name != "trendingHashtags" and alias.startswith("y"):
            arguments.append("first: $size")
        text = alias + name + (f"({', '.join(arguments)})" if arguments else "") + f" {directive}"
        named = get_named_type(definition.type)
        return text if is_leaf_type(named) else f"{text} {self.selections(named, depth - 1)}"

    def fragment(self, type_, depth):
        is_abstract = is_abstract_type(type_)
        related = self.schema.get_possible_types(type_) if is_abstract else type_.interfaces
        on = self.random.choice([type_, *related, *related])
        reusable = [name for name, its_type, _ in self.fragments if its_type is on]
        style = self.random.choice(["inline", "named", "again"])
        if style == "again" and reusable:
            return f"...{self.random.choice(reusable)} {self.directive()}"
        body = self.selections(on, depth if is_abstract and on is not type_ else depth - 1)
        if style == "inline":
            condition = "" if on is type_ else f"on {on.name}"
            return f"... {condition} {self.directive()} {body}"
        name = f"F{len(self.fragments)}"
        self.fragments.append((name, on, f"fragment {name} on {on.name} {body}"))
        return f"...{name} {self.directive()}"


class PageWriter(Writer):
    """Selects no field with a resolver, since one leaves its whole post to the stock executor."""

    def is_offered(self, type_, name):
        return type_.fields[name].extensions["strawberry-definition"].is_basic_field

    def page(self):
        post = self.schema.get_type("Post")
        nodes = " ".join(f"node {self.selections(post, 3)}" for _ in range(3))
        return self.operation("query", f"homeTimeline {{ edges {{ {nodes} }} }}")


def pages(schema):
    return st.randoms(use_true_random=True).map(lambda random: PageWriter(schema, random).page())


def documents(schema, kind, root_fields=()):
    randoms = st.randoms(use_true_random=True)
    return randoms.map(lambda random: Writer(schema, random).document(kind, root_fields))
