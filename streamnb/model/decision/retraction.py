"""Taking an example out of the decision. It is a kernel of its own, which few configs compile."""

from streamnb.compiled.arrays import NONE
from streamnb.compiled.jit import in_place
from streamnb.model.decision import horizon, linear, memory, newcomers, sample, training
from streamnb.model.decision.loop import Inputs, count_first_sight
from streamnb.model.decision.memory import USED
from streamnb.model.decision.training import Learner, Scratch
from streamnb.model.plan import Block, Plan, position_of


@in_place
def retract(
    learner: Learner, plan: Plan, block: Block, inputs: Inputs, i: int, scratch: Scratch
) -> None:
    """If the memory has lost the example, its share goes, and the features that it alone had."""
    held, label, classes, row = learner.memory, plan.slots[i], len(scratch.step), i - block.start
    examples = held.examples[: held.tally[USED]]
    k = sample.find(examples, plan.serials[i], label, inputs.fingerprints[row])
    if k == NONE:
        weight = horizon.bounded(learner.horizon, label, -plan.weights[i])
        keys = inputs.hashed.keys[inputs.hashed.starts[row] : inputs.hashed.ends[row]]
        linear.find(learner.linear, keys, scratch.rows)
        linear.leave(learner.linear, scratch.rows[: len(keys)])
    else:
        plan.ticks[i], weight = examples[k]["tick"], examples[k]["weight"]
        count_first_sight(learner, k, -weight, classes)
        training.take_back(learner, k, plan.positions[i + 1], scratch)
        linear.leave(learner.linear, memory.features_of(held, k)[0])
        memory.remove(held, k)
    horizon.count(learner.horizon, classes, label, -weight, plan.ticks[i], position_of(plan, i))
    block.support[label] = max(block.support[label] - 1, 0)
    if k != NONE and block.views.shape[1]:
        newcomers.write_novelties(block.support, scratch.novelties)
        training.settle(learner, k, block.scratch[0], plan.positions[i + 1], scratch)
