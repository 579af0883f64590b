"""Find out how to call a model, by its signature and by trying."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd import grad
from torch_geometric.data import Data

from gxbench.engine.calling.admission import MISFITS, first_run, no_scores, refusing_misfits
from gxbench.engine.calling.attributes import Attribute, attributes_of, with_fills
from gxbench.engine.calling.call import LINKS, Call, UserCall, call_by_names, coders, part_of
from gxbench.engine.calling.called_model import CalledModel, Convention
from gxbench.engine.calling.flat_model import FlatModel
from gxbench.engine.calling.private_model import as_scores, unfrozen
from gxbench.engine.crops.program import GeneralModel
from gxbench.engine.excerpt import excerpt_of
from gxbench.engine.features import Features
from gxbench.graph.graph import Graph
from gxbench.graph.schema import as_columns
from gxbench.support.errors import InputError
from gxbench.tasks.level import Level
from gxbench.tasks.node_level import NODES
from gxbench.tasks.task import Task

_NAMES_OF_SCORES = ("logits", "logit", "log_probs", "probs", "scores", "pred", "out", "output")


class Bound(NamedTuple):
    """A model that is called as `model(x, edge_index, **rows)`."""

    whole: GeneralModel
    excerpt: GeneralModel  # `whole`, unless the graph is large and the model also runs on a part
    output: Tensor  # on the excerpt


def level_of(data: Data) -> Level:
    return data.readout if isinstance(data.get("readout"), Level) else NODES


def labels_of(data: Data) -> Any:
    """The true labels of the targets, if the data holds them."""
    if "y" in data.get("by_graph", {}):
        return data.by_graph["y"].flatten(1)
    return data.get("target_y", data.y)


def bind(
    model: nn.Module,
    data: Data,
    graph: Graph,
    function: UserCall | None,
    fills: Mapping[str, float | Tensor],
    task: Task,
) -> Bound:
    if function is not None and not callable(function):
        raise InputError(f"call must be a function of the model and the graph, got {function!r}")
    attributes, constants = attributes_of(data, graph.schema)
    call, level, y = Call(function=function), level_of(data), labels_of(data)
    encoder, decoder = coders(model, task.encoder, task.decoder) if level.argument == LINKS else ("", "")
    if function is not None and (task.encoder or task.decoder):
        raise InputError("give call or name an encoder and a decoder, not both")
    if function is None:
        held = {
            "edge_index",
            "num_nodes",
            *(name for _, name in constants),
            *(a.name for a in attributes.values()),
            *([level.argument] if level.argument and not decoder else []),
        }
        sparse = any(name == "sparse_form" and form.alone for (_, name), form in constants.items())
        call = call_by_names(
            part_of(model, encoder), held, _edge_data(attributes), sparse=sparse, by_type=bool(graph.schema)
        )
        call = replace(call, encoder=encoder, decoder=decoder)
        if level.argument == LINKS and not (decoder or call.reads(LINKS) or call.reads(f"{LINKS}_dict")):
            raise InputError(
                f"the model takes no {LINKS}; name its parts, as in Task(level='link', encoder='encode', "
                "decoder='decode'), or pass decoder='dot' if it returns embeddings"
            )
        if not call.takes_the_graph and call.reads("batch") and "batch" not in held and not graph.schema:
            attributes["batch"] = Attribute(
                "batch", None, False, torch.zeros(graph.num_nodes, dtype=torch.long)
            )
    places = {key: (each.store, each.name) for key, each in attributes.items()}
    if level.argument:
        places[level.argument] = getattr(level, "edge_type", None), level.argument
    convention = Convention(call, places, constants, level.argument)
    called = FlatModel(model, convention, graph.schema) if graph.schema else CalledModel(model, convention)
    whole = GeneralModel(
        called, Features(as_columns(data.x.detach().cpu())), graph, attributes, None, level=level
    )

    excerpt, found = excerpt_of(whole), None
    if excerpt is not whole:
        with suppress(*[] if level.apart else [InputError]):
            found = _Trying(excerpt).settled(call, y)
    if found is None:
        excerpt, found = whole, _Trying(whole).settled(call, y)
    call, output = found

    read = {key: each for key, each in attributes.items() if call.reads(each.name)}
    called.convention = Convention(
        call,
        places,
        {at: value for at, value in constants.items() if call.reads(at[1]) or at[1] in ("x", "sparse_form")},
        level.argument,
    )
    # Where it can, the user's model stands for itself, so that outside explainers get what they know.
    direct = (
        call.positional == ("x", "edge_index")
        and all(argument == name and name in read for argument, name in call.named.items())
        and not (graph.schema or level.argument or call.path or call.in_place or data.x.dim() == 1)
    )
    final = model if direct else called

    def settled(general: GeneralModel) -> GeneralModel:
        rows = with_fills({key: general.attributes[key] for key in read}, fills)
        return GeneralModel(final, general.features, general.graph, rows, None, level=level)

    settled_whole = settled(whole)
    return Bound(settled_whole, settled_whole if excerpt is whole else settled(excerpt), output)


def _edge_data(attributes: Mapping[str, Attribute]) -> list[str]:
    names = (each.name for each in attributes.values() if each.per_arc and each.values.dtype != torch.bool)
    return list(dict.fromkeys(names))


class _Trying:
    """Calls of a model on one graph, which holds every attribute."""

    def __init__(self, general: GeneralModel) -> None:
        assert isinstance(general.model, CalledModel)
        self.general, self.model, self.schema = general, general.model, general.graph.schema
        self.edge_index, self.rows = general.edited()

    def settled(self, call: Call, y: Any) -> tuple[Call, Tensor]:
        """`call` with nothing left open, and the scores that it gives."""
        with refusing_misfits(self.general, call.text(bool(self.schema))):
            call, output = self._first(call)
        call = replace(call, path=self._path_to_scores(call, output, y))
        scores = dict(_leaves(output))[call.path]
        self._refuse_dropped_edge_data(call, scores)
        return call, as_scores(self.model.by_target(scores, self.rows))

    def _output(self, call: Call, **changed: Tensor) -> Any:
        self.model.convention = replace(self.model.convention, call=call)
        return self.model.output(self.general.x, self.edge_index, **self.rows | changed)

    def _first(self, call: Call) -> tuple[Call, Any]:
        x, edge_index = self.general.x.clone(), self.edge_index.clone()
        rows = {key: values.clone() for key, values in self.rows.items()}
        while True:
            self.model.convention = replace(self.model.convention, call=call)
            try:
                output = first_run(self.model, lambda: self.model.output(x, edge_index, **rows))
            except TypeError as error:
                # `**kwargs` may lead to a layer that takes only some of them.
                refused = [
                    name for name in call.guessed if f"argument '{name.removesuffix('_dict')}" in str(error)
                ]
                if not refused:
                    raise
                named = {argument: name for argument, name in call.named.items() if argument not in refused}
                call = replace(
                    call, named=named, guessed=tuple(name for name in call.guessed if name in named)
                )
            else:
                return replace(
                    call, in_place=any(each._version for each in (x, edge_index, *rows.values()))
                ), output

    def _path_to_scores(self, call: Call, output: Any, y: Any) -> tuple:
        """Of several tensors with a row per target: the one that is named like scores, fits y, or comes last."""
        graph, level, leaves = self.general.graph, self.general.level, dict(_leaves(output))
        nodes = level.count(graph) if level.argument else len(graph.classified)
        if level.apart:
            # For one graph, a model may have squeezed the row away.
            leaves = {
                path: each.reshape(1, -1) if each.dim() < 2 and each.numel() != graph.num_nodes else each
                for path, each in leaves.items()
            }
        paths = [
            path
            for path, each in leaves.items()
            if each.dim() in (1, 2) and len(each) == nodes and each.is_floating_point()
            if not each.shape[-1] == nodes > 100 or each.dim() == 1
        ]
        if self.schema and not level.argument:
            others = set(self.schema.node_types) - {self.schema.node_types[self.schema.labelled]}
            paths = [path for path in paths if others.isdisjoint(path)]
        if not paths and self.schema and not level.argument:
            labelled = self.schema.node_types[self.schema.labelled]
            raise InputError(f"the model must return one row of class scores per {labelled} node")
        if not paths:
            raise no_scores(output, next(iter(leaves.values()), None), nodes, level.name)
        if len(paths) > 1 and torch.is_tensor(y) and y.numel():
            classes = y.shape[1] if y.dim() == 2 and y.shape[1] > 1 else int(y.nan_to_num().max()) + 1
            widths = (1, 2) if classes == 2 else (classes,)
            paths = [path for path in paths if leaves[path][0].numel() in widths] or paths
        for name in _NAMES_OF_SCORES:
            paths = [path for path in paths if name in path] or paths
        if len(paths) > 1:
            paths = self._computed_last(call, paths) or paths
        if len(paths) > 1:
            shown = replace(call, path=paths[0]).text(bool(self.schema))
            raise InputError(
                f"the model returns {len(paths)} tensors that could be the class scores; say which, as in {shown}"
            )
        return paths[0]

    def _computed_last(self, call: Call, paths: list[tuple]) -> list[tuple]:
        """The outputs that are computed from all the others, as scores are from hidden layers."""
        with unfrozen(self.model), torch.enable_grad():
            leaves = dict(_leaves(self._output(replace(call, in_place=True))))
            outputs = [leaves[path] for path in paths]
            found = [
                path
                for path, output in zip(paths, outputs, strict=True)
                if all(each.requires_grad for each in outputs)
                if all(
                    each is not None
                    for each in grad(output.sum(), outputs, retain_graph=True, allow_unused=True)
                )
            ]
        self._output(call)  # overwrites any autograd graph that the model keeps hold of
        return found[:1]

    def _refuse_dropped_edge_data(self, call: Call, scores: Tensor) -> None:
        """Edge data that changes nothing as the call stands, but would as another argument."""
        if call.takes_the_graph:
            return
        attributes = self.general.attributes
        for name in _edge_data(attributes) if call.unfilled else ():
            keys = [key for key, each in attributes.items() if each.name == name]
            altered = {key: _altered(self.rows[key]) for key in keys}
            if name == "adj_t" or (call.reads(name) and self._changes(scores, call, **altered)):
                continue
            for argument in call.unfilled:
                other = replace(call, named={**call.named, argument: name})
                with suppress(*MISFITS):
                    if self._changes(scores, other) and self._changes(self._output(other), other, **altered):
                        named = {
                            to: source
                            for to, source in other.named.items()
                            if source != name or to == argument
                        }
                        break
            else:
                continue
            raise InputError(
                f"the model could take the graph's {name} as {argument}; if it should, rename it or pass "
                f"{replace(call, named=named).text(bool(self.schema))}, and if not, delete it from the graph"
            )

    def _changes(self, scores: Tensor, call: Call, **changed: Tensor) -> bool:
        found = self._output(call, **changed)
        return torch.is_tensor(found) and found.shape == scores.shape and not torch.equal(found, scores)


def _altered(values: Tensor) -> Tensor:
    """Other values of the same kind."""
    if values.is_floating_point():
        return values * torch.linspace(0.25, 0.75, values.numel()).to(values).view(values.shape)
    return values.roll(1, 0)


def _leaves(output: Any, path: tuple = ()) -> Iterator[tuple[tuple, Tensor]]:
    if torch.is_tensor(output):
        yield path, output
    elif isinstance(output, Mapping | tuple | list):
        for step, part in output.items() if isinstance(output, Mapping) else enumerate(output):
            yield from _leaves(part, (*path, step))
