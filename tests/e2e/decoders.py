"""A decoder of the Llama kind with a key and value cache, in the forms that people export."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper

from harness import make_model
from small_models import Builder

FORMS = ["plain", "Attention", "GroupQueryAttention"]
MS = "com.microsoft"
BLOCK = 32


@dataclass
class Sizes:
    layers: int = 2
    heads: int = 6
    key_heads: int = 2
    features: int = 16
    hidden: int = 200
    words: int = 211
    positions: int = 256
    theta: float = 10000


class Decoder(Builder):
    """Its weights are seeded, and named as in Hugging Face's files; `weight` can be overridden."""

    def __init__(self, form, sizes, bits=0):
        """With `bits`, its products are MatMulNBits that allow integer arithmetic."""
        super().__init__()
        self.bits = bits
        self.form, self.sizes, self.caches = form, sizes, []
        self.width = sizes.heads * sizes.features

    def weight(self, name, *shape):
        return 1 + self.random(*shape) if len(shape) == 1 else self.random(*shape, fan_in=shape[1])

    def project(self, x, name, inputs, outputs):
        weight = self.weight(f"{name}.weight", outputs, inputs)
        if not self.bits:
            return self.MatMul(x, weight.T)
        blocks, middle = weight.reshape(outputs, -1, BLOCK), 1 << self.bits - 1
        scales = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / (middle - 1)
        codes = (np.round(blocks / scales[..., None]) + middle).astype(np.uint8)
        if self.bits == 4:
            codes = codes[..., ::2] | codes[..., 1::2] << 4
        layout = {"K": inputs, "N": outputs, "bits": self.bits, "block_size": BLOCK}
        return self.MatMulNBits(x, codes, scales, **layout, accuracy_level=4, domain=MS)

    def norm(self, x, name):
        scale = self.weight(f"{name}.weight", self.width)
        if self.form == "GroupQueryAttention":
            return self.SimplifiedLayerNormalization(x, scale)
        if self.form == "Attention":
            return self.RMSNormalization(x, scale)
        mean_square = self.ReduceMean(self.Pow(x, 2.0), [-1])
        return self.Mul(scale, self.Mul(x, self.Div(1.0, self.Sqrt(self.Add(mean_square, 1e-5)))))

    def prepare_positions(self):
        s = self.sizes
        speeds = s.theta ** -(np.arange(0, s.features, 2) / s.features)
        angles = np.arange(s.positions)[:, None] * speeds
        if self.form == "plain":
            angles = np.tile(angles, 2)
        self.tables = [self.name(np.cos(angles)), self.name(np.sin(angles))]
        self.total = self.Gather(self.Shape("attention_mask"), 1)
        if self.form == "GroupQueryAttention":
            last = self.Sub(self.ReduceSum("attention_mask", [1]), 1)
            self.spans = [self.Cast(x, to=TensorProto.INT32) for x in (last, self.total)]
        elif self.form == "plain":
            rows = [self.Gather(table, "position_ids") for table in self.tables]
            self.tables = [self.Unsqueeze(x, [1]) for x in rows]
            places = self.Unsqueeze("position_ids", [1, 3])
            self.mask = self.Where(
                self.LessOrEqual(self.Range(0, self.total, 1), places), 0.0, -1e9
            )

    def split(self, x, heads):
        return self.Transpose(self.Reshape(x, [0, 0, heads, -1]), perm=[0, 2, 1, 3])

    def rotate(self, x):
        half = self.sizes.features // 2
        low, high = self.Slice(x, [0], [half], [3]), self.Slice(x, [half], [2 * half], [3])
        turned = self.Concat(self.Neg(high), low, axis=3)
        return self.Add(self.Mul(x, self.tables[0]), self.Mul(turned, self.tables[1]))

    def repeat(self, x):
        s = self.sizes
        spread = self.Expand(self.Unsqueeze(x, [2]), [1, 1, s.heads // s.key_heads, 1, 1])
        return self.Reshape(spread, [0, s.heads, -1, s.features])

    def attend_plainly(self, q, k, v, past, present):
        s = self.sizes
        q = self.rotate(self.split(q, s.heads))
        fresh = [self.rotate(self.split(k, s.key_heads)), self.split(v, s.key_heads)]
        for old, new, both in zip(past, fresh, present, strict=True):
            self.nodes.append(helper.make_node("Concat", [old, new], [both], axis=2))
        k, v = map(self.repeat, present)
        scores = self.Mul(self.MatMul(q, self.Transpose(k, perm=[0, 1, 3, 2])), s.features**-0.5)
        y = self.MatMul(self.Softmax(self.Add(scores, self.mask)), v)
        return self.Reshape(self.Transpose(y, perm=[0, 2, 1, 3]), [0, 0, -1])

    def attend(self, q, k, v, layer):
        s, y = self.sizes, f"attended{layer}"
        past = [f"past.{layer}.{part}" for part in ("key", "value")]
        present = [name.replace("past", "present") for name in past]
        self.caches += past
        if self.form == "plain":
            return self.attend_plainly(q, k, v, past, present)
        if self.form == "Attention":
            q = self.RotaryEmbedding(q, *self.tables, "position_ids", num_heads=s.heads)
            k = self.RotaryEmbedding(k, *self.tables, "position_ids", num_heads=s.key_heads)
            inputs, attrs = ["", *past], {"q_num_heads": s.heads, "is_causal": 1}
        else:
            inputs = [*past, *self.spans, *self.tables]
            attrs = {"num_heads": s.heads, "do_rotary": 1, "domain": MS}
        attrs["kv_num_heads"] = s.key_heads
        self.nodes.append(helper.make_node(self.form, [q, k, v, *inputs], [y, *present], **attrs))
        return y

    def layer(self, x, index):
        s, name = self.sizes, f"model.layers.{index}"
        h = self.norm(x, f"{name}.input_layernorm")
        parts = [
            self.project(h, f"{name}.self_attn.{part}_proj", self.width, heads * s.features)
            for part, heads in [("q", s.heads), ("k", s.key_heads), ("v", s.key_heads)]
        ]
        y = self.attend(*parts, index)
        x = self.Add(x, self.project(y, f"{name}.self_attn.o_proj", self.width, self.width))
        h = self.norm(x, f"{name}.post_attention_layernorm")
        gate = self.project(h, f"{name}.mlp.gate_proj", self.width, s.hidden)
        up = self.project(h, f"{name}.mlp.up_proj", self.width, s.hidden)
        h = self.Mul(self.Mul(gate, self.Sigmoid(gate)), up)
        return self.Add(x, self.project(h, f"{name}.mlp.down_proj", s.hidden, self.width))

    def build(self):
        s = self.sizes
        self.prepare_positions()
        x = self.Gather(self.weight("model.embed_tokens.weight", s.words, self.width), "input_ids")
        for index in range(s.layers):
            x = self.layer(x, index)
        last = self.norm(self.Slice(x, [-1], [s.positions], [1]), "model.norm")
        logits = self.project(last, "lm_head", self.width, s.words)
        self.nodes.append(helper.make_node("ArgMax", [logits], ["token"], axis=2, keepdims=0))
        inputs = {
            "input_ids": (np.int64, ["batch", "new"]),
            "attention_mask": (np.int64, ["batch", "total"]),
            "position_ids": (np.int64, ["batch", "new"]),
            **dict.fromkeys(self.caches, (np.float32, ["batch", s.key_heads, "past", s.features])),
        }
        outputs = ["token", *(name.replace("past", "present") for name in self.caches), logits]
        opset = 23 if self.form == "Attention" else 18
        model = make_model(self.nodes, inputs, outputs, self.weights, opset)
        model.opset_import.append(helper.make_opsetid(MS, 1))
        return model


def generate(run, prompt, count, sizes):
    """Greedy decoding through `run`, from feeds to outputs. Yields both for each token."""
    names = [f"past.{i}.{part}" for i in range(sizes.layers) for part in ("key", "value")]
    ids, seen = np.asarray(prompt, np.int64), 0
    caches = dict.fromkeys(names, np.zeros((len(ids), sizes.key_heads, 0, sizes.features), "f"))
    for _ in range(count):
        total = seen + ids.shape[1]
        feeds = {
            "input_ids": ids,
            "attention_mask": np.ones((len(ids), total), np.int64),
            "position_ids": np.tile(np.arange(seen, total), (len(ids), 1)),
            **caches,
        }
        outputs = run(feeds)
        yield feeds, outputs
        ids, seen = outputs["token"], total
        caches = {name: outputs[name.replace("past", "present")] for name in names}
