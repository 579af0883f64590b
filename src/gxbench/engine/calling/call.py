"""How a model is called with a graph, and where the scores are in what it returns."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, TypeAlias

from torch import nn
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GAE

from gxbench.support.errors import InputError

# (model, graph) -> the model's output on that graph.
UserCall: TypeAlias = Callable[[Any, Any], Any]

GRAPH, LINKS, DOT = "the graph", "edge_label_index", "dot"
EDGE_DATA = ("edge_weight", "edge_attr", "edge_type")
# A model may take these to return a loss, so it gets them only if it insists.
_FOR_TRAINING = ("y", "train_mask", "val_mask", "valid_mask", "test_mask")
_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


@dataclass(frozen=True, eq=False)
class Call:
    """`function`, or else `forward` with the graph's attributes of these names."""

    positional: tuple[str, ...] = ()
    named: Mapping[str, str] = field(default_factory=dict)  # by argument
    function: UserCall | None = None
    guessed: tuple[str, ...] = ()  # those of `named` that only go to `**kwargs`
    unfilled: tuple[str, ...] = ()  # further arguments that `forward` would take
    path: tuple = ()  # the keys and positions that lead to the scores in the output
    in_place: bool = False  # the model writes to its inputs
    encoder: str = ""  # the method or submodule that is called in place of the model
    decoder: str = ""  # the one that then gets its result and the links

    def __call__(self, model: nn.Module, data: Data | HeteroData) -> Any:
        if self.function is not None:
            output = self.function(model, data)
        else:
            named = {argument: _value(data, name) for argument, name in self.named.items()}
            output = part_of(model, self.encoder)(*(_value(data, name) for name in self.positional), **named)
            if self.decoder == DOT:
                output = _inner_products(output, data)
            elif self.decoder:
                output = part_of(model, self.decoder)(output, _value(data, LINKS))
        for step in self.path:
            output = output[step]
        return output

    @property
    def takes_the_graph(self) -> bool:
        return self.function is not None or GRAPH in self.positional

    def reads(self, name: str) -> bool:
        return self.takes_the_graph or name in self.positional or name in self.named.values()

    def text(self, by_type: bool) -> str:
        """As the user would write it."""
        if self.function is not None:
            return "call=lambda model, data: ..."

        def spelt(name: str) -> str:
            return (
                "data"
                if name == GRAPH
                else f"data.{name}{'_dict' * (by_type and not name.startswith(LINKS))}"
            )

        arguments = [
            *map(spelt, self.positional),
            *(f"{to}={spelt(name)}" for to, name in self.named.items()),
        ]
        steps = "".join(f"[{step!r}]" for step in self.path)
        text = f"{'.'.join(filter(None, ['model', self.encoder]))}({', '.join(arguments)})"
        if self.decoder:
            text = f"{DOT if self.decoder == DOT else 'model.' + self.decoder}({text}, data.{LINKS})"
        return f"call=lambda model, data: {text}{steps}"


def part_of(model: nn.Module, name: str) -> Any:
    """The method or submodule of this dotted name; without one, the model."""
    try:
        return attrgetter(name)(model) if name else model
    except AttributeError:
        raise InputError(f"the model has no method or submodule {name!r}") from None


def takes_links(model: nn.Module) -> bool:
    return any(name.removesuffix("_dict") == LINKS for name in inspect.signature(model.forward).parameters)


def predicts_links(model: nn.Module) -> bool:
    """Whether the model shows that it cannot be asked about nodes."""
    links = inspect.signature(model.forward).parameters.get(LINKS)
    return isinstance(model, GAE) or (links is not None and links.default is links.empty)


def coders(model: nn.Module, encoder: str | None, decoder: str | None) -> tuple[str, str]:
    """A link model's encoder and decoder, by default `encode` and `decode`; none if `forward` takes the links."""
    if not (encoder or decoder) and (takes_links(model) or not hasattr(model, "decode")):
        return "", ""
    decoder = decoder or next((name for name in ("decode", "decoder") if hasattr(model, name)), None)
    if decoder is None:
        raise InputError("name the model's decoder too, or pass decoder='dot' for the inner product")
    part_of(model, "" if decoder == DOT else decoder)
    return encoder or "encode" * hasattr(model, "encode"), decoder


def call_by_names(
    model: Any, held: Collection[str], edge_data: Collection[str], *, sparse: bool, by_type: bool
) -> Call:
    """`forward`'s arguments from the attributes that the graph `held`s. With `sparse`, its edges are an `adj_t`.

    Where no name asks for the features or the edges, they go to the first arguments that are left. So do links.
    """
    parameters = list(inspect.signature(getattr(model, "forward", model)).parameters.values())
    kinds = {each.kind for each in parameters}
    parameters = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    required = [each.name for each in parameters if each.default is each.empty]
    sources, edges = {}, "adj_t" if sparse else "edge_index"
    for argument in parameters:
        name, insists = (
            argument.name.removesuffix("_dict") if by_type else argument.name,
            argument.name in required,
        )
        # A graph without `batch` is one graph, so it can be given one.
        if (name in held and (insists or name not in _FOR_TRAINING)) or (name == "batch" and insists):
            sources[argument.name] = (
                edges if name == "edge_index" else argument.name if name == LINKS else name
            )
    given = set(sources.values())
    wanted = ["x"] * ("x" not in given) + [edges] * given.isdisjoint(("edge_index", "adj_t"))
    spare = inspect.Parameter.VAR_POSITIONAL in kinds
    if len(wanted) == 2 and len(required) == 1 and not spare and _only_one_input(parameters):
        return Call((GRAPH,))
    for place, argument in enumerate(each for each in parameters if each.kind in _BY_POSITION):
        if (
            wanted
            and argument.name not in sources
            and (argument.name in required or (place < 2 and len(wanted) + place == 2))
        ):
            sources[argument.name] = wanted.pop(0)
    if LINKS in held and not any(name.startswith(LINKS) for name in sources.values()):
        left = [name for name in required if name not in sources]
        sources |= {left[0]: LINKS} if len(left) == 1 else {}

    if (
        sources.get("adj_t") == "edge_index"
        and "edge_weight" in held
        and "edge_weight" not in sources.values()
    ):
        raise InputError(
            "the model's adj_t could hold the graph's edge_weight; if it should, pass ToSparseTensor()(data), "
            "and if not, delete the weights from the graph"
        )

    positional: list[str] = []
    for argument in parameters:
        if argument.name not in sources or argument.kind not in _BY_POSITION:
            break
        # Beyond the first two, by name: a decorator may have changed the order.
        if len(positional) < 2 or spare or argument.kind == argument.POSITIONAL_ONLY:
            positional.append(sources.pop(argument.name))
    positional += wanted * spare
    bound = {*positional, *sources.values()}
    if missing := [name for name in required[len(positional) :] if name not in sources]:
        if LINKS in missing:
            raise InputError("this is a link-level model; pass task=Task(level='link')")
        guess = next((name for name in edge_data if name not in bound), "...")
        shown = Call(tuple(positional), sources | dict.fromkeys(missing, guess)).text(by_type)
        raise InputError(
            f"the model needs {missing[0]}, which is no attribute of the graph; say what it gets, as in "
            + shown.replace("data...._dict", "...").replace("data....", "...")
        )
    unfilled = [
        each.name
        for each in parameters[len(positional) :]
        if each.default is None and each.name not in sources
    ]
    guessed = {}
    if inspect.Parameter.VAR_KEYWORD in kinds:
        names = dict.fromkeys([*EDGE_DATA, *edge_data, "pos", "batch"])
        keywords = {name + "_dict" * by_type: name for name in names if name not in bound and name != "adj_t"}
        guessed = {argument: name for argument, name in keywords.items() if name in held}
        unfilled += [
            argument for argument, name in keywords.items() if name in EDGE_DATA and name not in held
        ]
    return Call(tuple(positional), sources | guessed, guessed=tuple(guessed), unfilled=tuple(unfilled))


def _only_one_input(parameters: list[inspect.Parameter]) -> bool:
    """`forward(data, return_hidden=False)` takes the graph; `forward(features, edges=None)` does not."""
    return len(parameters) == 1 or not any(word in parameters[1].name for word in ("edge", "adj"))


def _value(data: Data | HeteroData, name: str) -> Any:
    if name == GRAPH:
        return data
    by_type = data.collect(name, allow_empty=True) if isinstance(data, HeteroData) else None
    if by_type and name == LINKS:
        return next(iter(by_type.values()))
    return by_type or getattr(data, name)


def _inner_products(z: Any, data: Data | HeteroData) -> Any:
    source, destination = _value(data, LINKS)
    if isinstance(data, HeteroData):
        ((source_type, _, destination_type),) = data.collect(LINKS)
        return (z[source_type][source] * z[destination_type][destination]).sum(1)
    return (z[source] * z[destination]).sum(1)
