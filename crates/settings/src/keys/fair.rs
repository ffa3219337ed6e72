//! The fair scheduler's keys. Its queues are in a file of their own.

use crate::kinds::{AtLeast, Flag, Text, Written};

keys! {
    /// The local file of queues. A relative name is in the folder of site files.
    const FILE: Text = Text, "yarn.scheduler.fair.allocation.file" => "fair-scheduler.xml";
    /// Without a placement policy: an application may name a queue that the file lacks.
    const UNDECLARED_QUEUES: Flag = Flag, "yarn.scheduler.fair.allow-undeclared-pools" => "true";
    /// Without a placement policy: an application that names no queue gets its user's.
    const USER_AS_DEFAULT: Flag = Flag, "yarn.scheduler.fair.user-as-default-queue" => "true";
    /// A placement rule that is never reached gets a warning, and not an error.
    const ALLOW_UNREACHABLE_RULES: Flag = Flag,
        "yarn.scheduler.fair.no-terminal-rule.check" => "false";
    /// In a leaf with the policy `fair`, an application weighs more the more it asks for.
    const SIZE_BASED_WEIGHT: Flag = Flag, "yarn.scheduler.fair.sizebasedweight" => "false";
    /// A container's memory is rounded up to a multiple of this many MiB, and not of the minimum.
    const MEMORY_INCREMENT: AtLeast<i64> = AtLeast(1),
        "yarn.scheduler.increment-allocation-mb" => "1024";
    /// The same for vcores.
    const VCORES_INCREMENT: AtLeast<i64> = AtLeast(1),
        "yarn.scheduler.increment-allocation-vcores" => "1";
    /// The same for any type. It wins over the two keys above.
    const TYPE_INCREMENT: Written = Written("an amount"),
        "yarn.resource-types.<type>.increment-allocation";
}
