"""The structs and functions of include/fedtrial/, for ctypes. A test compares their layouts."""

import ctypes
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_bool,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

STRUCTS: dict[str, Any] = {}


def _struct(name: str, *groups: tuple[str, Any]) -> Any:
    fields = [(field, kind) for names, kind in groups for field in names.split()]
    STRUCTS[name] = type(name, (ctypes.Structure,), {"_fields_": fields})
    return STRUCTS[name]


Stream = _struct(
    "ft_stream", ("key", c_uint32 * 2), ("counter block", c_uint32 * 4), ("left", c_int)
)
Matrix = _struct("ft_matrix", ("values", c_void_p), ("width", c_int), ("stride", c_size_t))
LossRows = _struct(
    "ft_loss_rows",
    ("rows", c_void_p),
    ("count", c_int64),
    ("scale", c_float),
    ("logits features", Matrix),
    ("losses", c_void_p),
    ("logit_gradients feature_gradients", Matrix),
)
LossTerm = _struct("ft_loss_term", ("apply context", c_void_p))
Step = _struct(
    "ft_step",
    ("lr momentum weight_decay pull", c_float),
    ("velocity anchor correction mask", c_void_p),
    ("part", c_int),
)
Tensor = _struct(
    "ft_tensor",
    ("name", c_char_p),
    ("in_head in_norm is_buffer", c_bool),
    ("dimensions", c_int),
    ("shape", c_int64 * 4),
    ("first count offset size", c_size_t),
)
Member = _struct(
    "ft_member",
    ("client", c_int64),
    ("rows", c_void_p),
    ("row_count", c_int64),
    ("weight share", c_double),
    ("rank", c_int),
    ("eavesdrops", c_bool),
    ("bytes_up bytes_down", c_double),
    ("start", c_void_p),
    ("staleness", c_int64),
)
Round = _struct(
    "ft_round",
    ("seed", c_uint64),
    ("model", c_void_p),
    ("size parameters", c_size_t),
    ("clients", c_int64),
    ("outputs", c_int),
    ("labels", c_void_p),
    ("number", c_int64),
    ("global", c_void_p),
    ("as_round", c_int64),
    ("holdings", c_void_p),
    ("cohort_size", c_int64),
    ("rate length", c_double),
    ("mask", c_void_p),
    ("keeps_messages bypasses_method", c_bool),
    ("members", c_int64),
    ("lr", c_float),
    ("update", c_void_p),
    ("bytes_up bytes_down other_bytes_down simulated_seconds", c_double),
    ("screens_messages", c_bool),
    ("tolerate", c_int64),
    ("hides_cohort", c_bool),
)
Client = _struct(
    "ft_client",
    ("options", c_void_p),
    ("seed", c_uint64),
    ("id round rows", c_int64),
    ("size head", c_size_t),
    ("step", Step),
    ("global", c_void_p),
    ("server scratch", c_void_p * 4),
    ("loss largest_loss", c_double),
    ("is_new", c_bool),
    ("kept", c_void_p * 4),
    ("kept_numbers model", c_void_p),
    ("scale", c_double),
    ("numbers", c_double * 4),
    ("this_round", POINTER(Round)),
    ("weight", c_double),
    ("row_ids", c_void_p),
    ("loss_term", LossTerm),
    ("poisson_batches", c_bool),
    ("personal_gradients", c_bool),
)
Server = _struct(
    "ft_server",
    ("options", c_void_p),
    ("seed", c_uint64),
    ("round", c_int64),
    ("size", c_size_t),
    ("step", Step),
    ("global", c_void_p),
    ("kept", c_void_p * 4),
    ("update change", c_void_p),
    ("numbers", c_double * 4),
    ("this_round", POINTER(Round)),
    ("leaving", c_void_p),
)
Departure = _struct(
    "ft_departure",
    ("options", c_void_p),
    ("seed", c_uint64),
    ("round step", c_int64),
    ("size first_weights", c_size_t),
    ("global", c_void_p),
    ("kept", c_void_p * 4),
    ("side", c_int),
    ("turn", c_int64),
    ("rate length", c_double),
    ("mask", c_void_p),
    ("bypasses_method", c_bool),
    ("vectors_sent", c_double),
    ("this_round", POINTER(Round)),
    ("retained forgotten", c_void_p),
    ("whole_clients", c_bool),
    ("previous_round first_use", c_int64),
    ("loss", c_char_p),
)
Request = _struct(
    "ft_gradient_request",
    ("index expected", c_int64),
    ("clip", c_float),
    ("model gradient", c_void_p),
    ("pass", c_int),
    ("batch", c_int64),
)
Slot = _struct(
    "ft_slot",
    ("struct_size", c_size_t),
    ("name", c_char_p),
    ("owner", c_int),
    ("tensors", c_char_p),
    ("count", c_int64),
    ("doubles", c_bool),
    ("reduce", c_int),
    ("needs_new_clients", c_bool),
)
Stage = _struct(
    "ft_stage",
    ("struct_size", c_size_t),
    ("declare estimate plan weigh message aggregate observe train gradient deploy", c_void_p),
    ("select eavesdrop", c_void_p),
)
Option = _struct(
    "ft_option",
    ("name", c_char_p),
    ("offset", c_size_t),
    ("type", c_int),
    ("fallback range help", c_char_p),
    ("kind", c_void_p),
)
Component = _struct(
    "ft_component",
    ("name summary paper", c_char_p),
    ("revision", c_int),
    ("options", POINTER(Option)),
    ("options_size", c_size_t),
    ("plugin", c_uint64),
)
Gradients = _struct("ft_gradients", ("passes epochs per_batch", c_int64))
Method = _struct(
    "ft_method",
    ("component", Component),
    ("server_vectors client_vectors client_numbers", c_int),
    ("keeps_head needs_body needs_losses reports_change uniform pooled personal_only", c_bool),
    ("train start combine deploy work", c_void_p),
    ("sends", c_char_p),
    ("stage", POINTER(Stage)),
    ("resend forget", c_void_p),
    ("budgets", c_int),
    ("entropic_pull", c_void_p),
    ("vectors_down", c_int),
    ("arrivals", c_void_p),
    ("chooses_sends", c_void_p),
    ("serves_new_clients", c_bool),
    ("gradients", c_void_p),
)
Unlearning = _struct(
    "ft_unlearning",
    ("component", Component),
    ("vectors", c_int),
    ("rounds prepare train combine receive", c_void_p),
    ("stage", POINTER(Stage)),
    ("retrains needs_row_labels", c_bool),
    ("certify", c_void_p),
)
Aggregation = _struct(
    "ft_aggregation", ("component", Component), ("combine", c_void_p), ("stage", POINTER(Stage))
)

# The words of each enum, in order.
ENUMS = {
    "type": [
        "integer",
        "real",
        "flag",
        "word",
        "path",
        "amount",
        "integers",
        "components",
        "reals",
        "names",
    ],
    "part": ["whole", "body", "head"],
    "side": ["retained", "forgotten", "nobody"],
    "owner": ["server_slot", "client_slot", "message_slot"],
    "reduce": ["weighted_mean", "population_mean", "sum", "maximum", "each"],
    "budgets": ["not_private", "equal_budgets", "nash_budgets", "mean_field_budgets"],
}
FACTS = [
    *("reads_records", "trains_twice", "alters_messages", "alters_mean", "sends_nothing"),
    *(
        "no_global_model",
        "keeps_client_state",
        "keeps_client_data",
        "reads_leavers",
        "adds_privacy",
    ),
    *("adaptive_steps", "couples_rows", "shares_buffers"),
    *("picks_cohort", "loses_messages", "compresses"),
    *("sees_cohort", "trains_server"),
]

_P = c_void_p
Visit = CFUNCTYPE(None, _P, POINTER(Client))
Term = CFUNCTYPE(None, _P, POINTER(LossRows))
_FUNCTIONS: dict[str, list[Any]] = {  # the result, then the arguments
    "plugin_add_method plugin_add_unlearning plugin_add_aggregation": [None, _P, _P],
    "declare_slot next_gradient repeat_message": [None, _P, _P],
    "next_train restart_method": [None, _P],
    "model_pack model_unpack pass_gradient recall_update gram_matrix": [None, _P, _P, _P],
    "model_tensor": [POINTER(Tensor), _P, c_int],
    "model_initialise": [None, _P, c_uint64, _P],
    "group_gather group_scatter": [None, _P, c_char_p, _P, _P],
    "group_has": [c_bool, c_char_p, _P],
    "stream_at": [Stream, c_uint64, c_char_p, c_int64, c_int64],
    "random_bits": [c_uint32, _P],
    "pass_steps": [c_int64, _P],
    "pass_open": [_P, _P, c_int, c_int64],
    "pass_next": [c_bool, _P],
    "pass_rows": [_P, _P, _P],
    "pass_descend": [None, _P, _P, Step],
    "pass_apply": [None, _P, _P, _P, Step],
    "score forward": [None, _P, _P, _P, c_int64, _P, _P],
    "curvature": [None, _P, _P, c_int, Stream, _P],
    "slot_values client_values receive_numbers receive_vectors": [_P, _P, c_char_p],
    "send_numbers": [None, _P, c_char_p, c_int64, c_int64, _P],
    "send_vector": [None, _P, c_char_p, c_int64, _P, _P],
    "round_member": [POINTER(Member), _P, c_int64],
    "rows_held": [c_int64, _P, c_int64],
    "poll": [c_int64, _P, _P, Visit, _P],
    "get_message": [None, _P, c_int64, _P],
    "visit_past": [_P, _P, c_int64],
    "declare_facts": [None, _P, c_int],
    "forbid_facts": [None, _P, c_int, c_char_p],
    "fail": [None, _P, c_char_p],
}


class Library:
    """The program's functions, without their prefix `ft_`, once `load` has been called."""

    def load(self, path: str) -> Any:
        # Global, so that plug-ins in C find the same functions.
        library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
        for names, (result, *arguments) in _FUNCTIONS.items():
            for name in names.split():
                function = getattr(library, f"ft_{name}")
                function.restype, function.argtypes = result, arguments
                setattr(self, name, function)
        return library

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"ft_{name} can only be called while the engine runs a hook")


ft = Library()


def number_of(enum: str, word: str) -> int:
    if word not in ENUMS[enum]:
        raise ValueError(f"{enum} takes one of {', '.join(ENUMS[enum])}, not {word!r}")
    return ENUMS[enum].index(word)
