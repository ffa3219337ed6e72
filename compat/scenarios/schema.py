"""Holds what Ironwool's sources declare about the wire against what is inside Apache's jars.

Names do not travel, so ours differ from Apache's. Messages are paired by walking down from each
method, token and RPC header, and fields by their numbers. Where a wrong number could hide behind a
sibling of the same type, our field's name must be nearer to its partner's than to any such sibling's.
"""

import functools
import re
import subprocess
from collections import defaultdict
from typing import NamedTuple

from cluster import HERE, expect, hadoop_home

CRATES = HERE.parent / "crates"
RPC_FILES = ("hadoop-rpc/src/headers.rs", "hadoop-rpc/src/credentials.rs")
EXCEPTION_FILES = ("wire/src/exceptions.rs", "hadoop-rpc/src/exception.rs")

# Our messages that no method leads to, and Apache's names for them.
ROOTS = {
    "RequestHeader": "hadoop.common.RpcRequestHeaderProto",
    "ResponseHeader": "hadoop.common.RpcResponseHeaderProto",
    "ConnectionContext": "hadoop.common.IpcConnectionContextProto",
    "MethodHeader": "hadoop.common.RequestHeaderProto",
    "SaslMessage": "hadoop.common.RpcSaslProto",
    "Stored": "hadoop.common.CredentialsProto",
    "MasterTokenIdentifier": "hadoop.yarn.AMRMTokenIdentifierProto",
    "NodeTokenIdentifier": "hadoop.yarn.NMTokenIdentifierProto",
    "ContainerTokenIdentifier": "hadoop.yarn.ContainerTokenIdentifierProto",
    "ClientTokenIdentifier": "hadoop.yarn.ClientToAMTokenIdentifierProto",
    "DelegationTokenIdentifier": "hadoop.yarn.YARNDelegationTokenIdentifierProto",
}
TOKEN_CLASSES = {
    "MASTER": "org.apache.hadoop.yarn.security.AMRMTokenIdentifier",
    "NODE": "org.apache.hadoop.yarn.security.NMTokenIdentifier",
    "CONTAINER": "org.apache.hadoop.yarn.security.ContainerTokenIdentifier",
    "CLIENT": "org.apache.hadoop.yarn.security.client.ClientToAMTokenIdentifier",
    "DELEGATION": "org.apache.hadoop.yarn.security.client.RMDelegationTokenIdentifier",
}
# The history server's service is written by hand, as another name for the master's.
SERVICES = {"HSClientProtocolService": "MRClientProtocolService"}
# Protocols that do not go by the name of the class that declares them.
BINDINGS = {"org.apache.hadoop.ha.HAServiceProtocol": "org.apache.hadoop.ha.protocolPB.HAServiceProtocolPB"}
# Apache's words, and ours for the same thing.
SYNONYMS = {"am": "master", "app": "application", "nm": "node", "vcore": "core"}
# Our names that are too far from Apache's to be matched by their words.
PARTNERS = {
    "Ask.place": "resource_name",
    "ContainerTokenIdentifier.node": "nmHostAddr",
    "ErrorCode.ProtocolVersionMismatch": "ERROR_RPC_VERSION_MISMATCH",
    "ErrorCode.RpcVersionMismatch": "FATAL_VERSION_MISMATCH",
    "HostValue.host": "hostname",
    "QueueInfo.maximum_cores": "maxResourceVCore",
    "QueueInfo.maximum_memory": "maxResourceMemory",
    "QueueInfo.minimum_cores": "minResourceVCore",
    "QueueInfo.minimum_memory": "minResourceMemory",
    "QueueRequest.children": "includeChildQueues",
    "QueueStatistics.pending": "numAppsPending",
    "ResponseHeader.exception_message": "errorMsg",
    "Usage.seconds": "application_resource_usage_map",
}
# Methods whose names in Apache's Java interface are not those on the wire.
JAVA_NAMES = {"replaceLabelsOnNodes": "replaceLabelsOnNode"}


class Field(NamedTuple):
    name: str
    label: str
    type: str
    default: str | None = None


class Schema:
    """Fields and enum values by their type's name, then by number."""

    def __init__(self):
        self.messages, self.enums = {}, {}


class Method(NamedTuple):
    name: str
    request: str
    reply: str
    idempotent: bool


def sources():
    """The text of every file that declares something about the wire, by its path under `crates`."""
    paths = [*CRATES.glob("wire/proto/*.proto"), *CRATES.glob("wire/src/protocols/*.rs")]
    paths += [*CRATES.glob("mapreduce/proto/*.proto"), CRATES / "mapreduce/src/protocols.rs"]
    paths += [CRATES / name for name in (*RPC_FILES, *EXCEPTION_FILES, "wire/src/tokens.rs")]
    return {str(path.relative_to(CRATES)): path.read_text().partition("#[cfg(test)]")[0] for path in sorted(paths)}


def read_protos(text, schema):
    for kind, name, body in re.findall(r"^(message|enum) (\w+) \{(.*?)\}", re.sub("//.*", "", text), re.M | re.S):
        members = (schema.messages if kind == "message" else schema.enums).setdefault(name, {})
        for statement in body.split(";")[:-1]:
            found = re.fullmatch(r'(?:(\w+) (\w+) )?(\w+) = (\d+)(?: \[default = "?(.*?)"?\])?', statement.strip())
            expect(found, f"cannot read `{statement.strip()}` in {name}")
            label, type_, member, number, default = found.groups()
            members[int(number)] = Field(member, label, type_, default) if kind == "message" else member


def read_derives(text, schema):
    """The messages that hadoop-rpc derives by hand."""
    derived = r"^#\[derive\([^)]*\b(Message|Enumeration)\b[^)]*\)\]\n[^{]*? (\w+) \{(.*?)^\}"
    for kind, name, body in re.findall(derived, text, re.M | re.S):
        if kind == "Enumeration":
            schema.enums[name] = {int(number): value for value, number in re.findall(r"(\w+) = (\d+),", body)}
            continue
        fields = re.findall(
            r'#\[prost\((\w+)(?: = "(\w+)")?, (\w+), tag = "(\d+)"\)\]\s+(?:\S+ )?(\w+): (?:\w+<)?(\w+)', body
        )
        expect(len(fields) == body.count("#[prost("), f"cannot read every field of {name}")
        schema.messages[name] = {
            int(number): Field(field, label, {"message": rust, "enumeration": argument}.get(type_, type_))
            for type_, argument, label, number, field, rust in fields
        }


def read_protocols(text):
    """The version and methods of each protocol, by its name."""
    protocols = {}
    for name, version, body in re.findall(r'protocol\("(.*?)", version = (\d+)\) \{(.*?)^\}', text, re.M | re.S):
        found = re.findall(r'= "(\w+)"\(.*?pb::(\w+)\)\s+-> .*?pb::(\w+)(, idempotent)?;', body)
        expect(len(found) == body.count('= "'), f"cannot read every method of {name}")
        protocols[name] = version, [Method(*parts, bool(mark)) for *parts, mark in found]
    return protocols


@functools.cache
def apache():
    """Apache's schema, and the request and reply of each method of each service."""
    schema, services = Schema(), defaultdict(dict)
    for line in subprocess.check_output([HERE / "wire-schema"], text=True).splitlines():
        facts, has_default, default = line.partition(" default=")
        kind, name, *rest = facts.split()
        owner, _, member = name.rpartition(".")
        if kind == "message":
            schema.messages[name] = {}
        elif kind == "field":
            type_ = " ".join(rest[2:])
            schema.messages[owner][int(rest[0])] = Field(member, rest[1], type_, default if has_default else None)
        elif kind == "value":
            schema.enums.setdefault(owner, {})[int(rest[0])] = member
        elif kind == "method":
            services[owner.rpartition(".")[2]][member] = rest[0], rest[2]
    return schema, services


@functools.cache
def javap(*classes):
    """The listing of each of these classes that exists, by its name."""
    parts = ("common", "yarn", "mapreduce")
    jars = ":".join(str(jar) for part in parts for jar in hadoop_home().glob(f"share/hadoop/{part}/*.jar"))
    listing = subprocess.run(["javap", "-v", "-cp", jars, *classes], capture_output=True, text=True).stdout
    listings = listing.split("Classfile ")[1:]
    return {re.search(r"this_class: .*// (\S+)", text)[1].replace("/", "."): text for text in listings}


def words(name):
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", "_", name)
    singular = (word.removesuffix("s") for word in spaced.lower().split("_"))
    return {SYNONYMS.get(word, word) for word in singular}


def is_nearest(owner, ours, partner, siblings):
    if stated := PARTNERS.get(f"{owner}.{ours}"):
        return partner == stated

    def nearness(theirs):
        return len(words(ours) & words(theirs)), -len(words(theirs))

    others = [nearness(other) for other in siblings if other != partner]
    return not others or (nearness(partner)[0] > 0 and nearness(partner) > max(others))


class Comparison:
    """Walks our schema beside Apache's, and collects what differs."""

    def __init__(self, ours, derived):
        self.ours, self.theirs, self.derived = ours, apache()[0], derived
        self.paired, self.faults = set(), []

    def message(self, ours, theirs):
        if (ours, theirs) in self.paired:
            return
        self.paired.add((ours, theirs))
        fields, partners = self.ours.messages[ours], self.theirs.messages[theirs]
        for number, partner in partners.items():
            if partner.label == "required" and number not in fields and ours != "Unread":
                self.faults.append(f"{ours} lacks {theirs}'s required {partner.name}")
        for number, field in fields.items():
            partner = partners.get(number)
            if not partner or not self.agrees(ours, field, partner):
                self.faults.append(f"{ours}: {number} is {field}, but in {theirs} it is {partner}")
                continue
            alike = [other.name for other in partners.values() if other[1:] == partner[1:]]
            if not is_nearest(ours, field.name, partner.name, alike):
                self.faults.append(f"{ours}.{field.name} has the number of {theirs}.{partner.name}")

    def agrees(self, owner, field, partner):
        default, partners_default = field.default, partner.default
        if field.type in self.ours.messages and partner.type in self.theirs.messages:
            self.message(field.type, partner.type)
        elif field.type in self.ours.enums and partner.type in self.theirs.enums:
            self.enum(field.type, partner.type)
            default = numbers_of(self.ours.enums[field.type]).get(default, default)
            partners_default = numbers_of(self.theirs.enums[partner.type]).get(partners_default)
        elif field.type != partner.type:
            # These are the same on the wire, and hadoop-rpc holds some of the one as the other.
            alike = (field.type, partner.type) == ("bytes", "string")
            if owner not in self.derived or not (alike or field.type == "int32" and partner.type in self.theirs.enums):
                return False
        # hadoop-rpc's messages declare no defaults.
        return field.label == partner.label and (default == partners_default or owner in self.derived)

    def enum(self, ours, theirs):
        if (ours, theirs) in self.paired:
            return
        self.paired.add((ours, theirs))
        values, partners = self.ours.enums[ours], self.theirs.enums[theirs]
        if ours not in self.derived and values.keys() != partners.keys():
            self.faults.append(f"{ours} has the numbers {sorted(values)}, but {theirs} has {sorted(partners)}")
        prefix = re.sub("(?<=.)(?=[A-Z])", "_", ours).upper() + "_"
        for number, value in values.items():
            partner = partners.get(number)
            if not partner or not is_nearest(ours, value.removeprefix(prefix), partner, partners.values()):
                self.faults.append(f"{ours}.{value} has the number of {theirs}.{partner}")


def numbers_of(values):
    return {name: number for number, name in values.items()}


def protocol_faults(protocols, comparison):
    bases = "org.apache.hadoop.yarn.api.ApplicationBaseProtocol", "org.apache.hadoop.tools.GetUserMappingsProtocol"
    bindings = {name: BINDINGS.get(name, name) for name in protocols}
    classes = javap(*bases, *bindings.values(), *(name.removesuffix("PB") for name in protocols))
    for name, (version, methods) in protocols.items():
        listing = classes.get(bindings[name], "")
        if not re.search(rf'protocolName="{name}"\s+protocolVersion={version}l', listing):
            yield f"Apache has no protocol {name} of version {version}"
            continue
        service_name = re.search(r"(\w+Service)\$BlockingInterface", listing)[1]
        service = apache()[1][SERVICES.get(service_name, service_name)]
        interface = classes[name.removesuffix("PB")]
        inherited = "".join(classes[base] for base in bases if base in interface)
        declarations = (interface + inherited).split("\n  public abstract ")[1:]
        repeatable = {
            re.search(r"(\w+)\(", text)[1] for text in declarations if re.search(r"retry\.(Idem|AtMost)", text)
        }
        for method in methods:
            if method.name not in service:
                yield f"{name} has no method {method.name}"
                continue
            if method.idempotent != (JAVA_NAMES.get(method.name, method.name) in repeatable):
                yield f"{method.name} of {name} differs in whether it may be repeated"
            for ours, theirs in zip((method.request, method.reply), service[method.name], strict=True):
                comparison.message(ours, theirs)


def class_faults(files):
    """Java clients load an exception's class and call its constructor, and find a token by its kind."""
    text = "".join(files[name] for name in EXCEPTION_FILES)
    names = {f"org.apache.hadoop.yarn.exceptions.{name}" for name in re.findall(r'yarn!\("(\w+)"\)', text)}
    names |= set(re.findall(r'"((?:javax?|org)(?:\.[a-z]+)+\.[A-Z][\w$]+)"', text))
    classes = javap(*sorted(names), *TOKEN_CLASSES.values())
    yield from (f"Apache has no exception {name}" for name in sorted(names - classes.keys()))
    kinds = dict(re.findall(r'const (\w+)_TOKEN_KIND: &str = "(.*)";', files["wire/src/tokens.rs"]))
    for token, name in TOKEN_CLASSES.items():
        if f"// String {kinds[token]}\n" not in classes[name]:
            yield f"{name} is not of the kind {kinds[token]}"


def compare_package(files, ours, roots):
    """Compares one protobuf package, within which names are unique. `ours` holds the messages derived by hand."""
    derived = {*ours.messages, *ours.enums}
    read_protos("".join(text for name, text in files.items() if name.endswith(".proto")), ours)
    protocols = read_protocols("".join(text for name, text in files.items() if "/protocols" in name))

    comparison = Comparison(ours, derived)
    faults = list(protocol_faults(protocols, comparison))
    for root, partner in roots.items():
        comparison.message(root, partner)
    unpaired = {*ours.messages, *ours.enums} - {name for name, _ in comparison.paired}
    faults += comparison.faults + [f"{name} was compared with nothing" for name in sorted(unpaired)]
    counted = (ours.messages.values(), ours.enums.values(), [methods for _, methods in protocols.values()])
    return faults, [sum(map(len, groups)) for groups in counted]


def compare(files):
    """What differs from Apache, and how many fields, enum values and methods were compared."""
    derived = Schema()
    for name in RPC_FILES:
        read_derives(files[name], derived)
    # Ironwool's own protocols have no partner.
    own = re.compile("long_polls|explanations")
    yarn = {name: text for name, text in files.items() if name.startswith("wire/") and not own.search(name)}
    mapreduce = {name: text for name, text in files.items() if name.startswith("mapreduce/")}
    faults, counts = zip(compare_package(yarn, derived, ROOTS), compare_package(mapreduce, Schema(), {}), strict=True)
    return [*faults[0], *faults[1], *class_faults(files)], list(map(sum, zip(*counts, strict=True)))


def check_declarations(_cluster):
    """Every field, default, enum value, method, protocol, exception class and token kind is Apache's."""
    faults, counts = compare(sources())
    expect(not faults, "\n  ".join(["these differ from Apache:", *faults]))
    return "{} fields, {} enum values and {} methods agree".format(*counts)


# A file, a text in it, a wrong text to put there, and what the comparison must then say.
MISTAKES = [
    ("wire/proto/basics.proto", "int32 port = 2", "int32 port = 3", "NodeId: 3 is"),
    ("wire/proto/basics.proto", "int32 port", "sint32 port", "NodeId: 2 is"),
    ("wire/proto/basics.proto", "optional string host", "repeated string host", "NodeId: 1 is"),
    ("wire/proto/basics.proto", "  required string kind = 3;\n", "", "required kind"),
    ("wire/proto/containers.proto", "[default = -1000]", "[default = -100]", "ContainerStatus: 4 is"),
    ("wire/proto/applications.proto", "submit_time = 28", "launch_time = 28", "launch_time has the number of"),
    ("wire/proto/nodes.proto", "NODE_STATE_LOST = 5", "NODE_STATE_REBOOTED = 5", "REBOOTED has the number of"),
    ("wire/proto/nodes.proto", "  NODE_STATE_LOST = 5;\n", "", "NodeState has the numbers"),
    ("wire/src/protocols/master.rs", '"allocate"', '"alocate"', "has no method alocate"),
    ("wire/src/protocols/master.rs", "as pb::AllocateReply", "as pb::KillReply", "KillReply: 1 is"),
    ("wire/src/protocols/master.rs", "Reply, idempotent", "Reply", "whether it may be repeated"),
    ("wire/src/protocols/master.rs", "version = 1", "version = 2", "no protocol"),
    ("wire/src/exceptions.rs", "NMNotYetReady", "NodeNotReady", "no exception"),
    ("wire/src/tokens.rs", '"NMToken"', '"NodeToken"', "not of the kind"),
    ("hadoop-rpc/src/headers.rs", "sint32, required", "int32, required", "RequestHeader: 3 is"),
    ("mapreduce/proto/jobs.proto", "map_progress = 3", "map_progress = 5", "map_progress has the number of"),
    ("mapreduce/src/protocols.rs", '"getDelegationToken"', '"getToken"', "HSClientProtocolPB has no method"),
]


def check_mistakes_are_noticed(_cluster):
    """The comparison fails for each kind of mistake, made in a copy of the sources."""
    files = sources()
    for name, right, wrong, fault in MISTAKES:
        faults, _ = compare({**files, name: files[name].replace(right, wrong, 1)})
        expect(any(fault in found for found in faults), f"`{wrong}` for `{right}` in {name} gave {faults}")
    return f"{len(MISTAKES)} mistakes"
