// The shapes of the daemons' replies. Times are milliseconds since the epoch.

/** @typedef {Record<string, number>} Amounts By resource type, such as `memory-mb` and `vcores`. */

/**
 * Times and use are null for a viewer who may not see them.
 * @typedef {object} Application
 * @property {string} id
 * @property {string} name
 * @property {string} user
 * @property {string} queue
 * @property {string} type
 * @property {string[]} tags
 * @property {string} state
 * @property {string} finalStatus
 * @property {number} priority
 * @property {number} progress From 0 to 100.
 * @property {number | null} submitted
 * @property {number | null} launched
 * @property {number | null} finished
 * @property {number | null} elapsedMs
 * @property {number | null} containers
 * @property {number | null} memoryMb
 * @property {number | null} vcores
 * @property {string | null} diagnostics
 */

/** @typedef {{total: number, matched: number, outcomes: Record<string, number>, applications: Application[]}} Listing */

/**
 * @typedef {object} Reason
 * @property {{master: boolean, count: number, size: Amounts, label: string | null} | null} request
 * @property {string} cause
 * @property {string} summary
 * @property {string} remedy
 * @property {string | null} setting
 * @property {{id: string, user: string, queue: string, used: Amounts}[]} holders
 * @property {number} other_holders
 * @property {number} ahead
 */

/** @typedef {{diagnostics: string, reasons: Reason[], more_requests: number}} Why */

/** @typedef {{id: string, node: string, web: string | null}} Place `web` is null once the node has gone. */

/**
 * @typedef {object} Life
 * @property {number} memoryMb
 * @property {number} vcores
 * @property {number} granted
 * @property {boolean} hasStarted
 * @property {number | null} ended
 * @property {number | null} exitStatus
 * @property {string} diagnostics
 * @property {number | null} usedMb
 * @property {number | null} peakMb
 */

/** @typedef {Place & Life} Container */

/**
 * @typedef {object} Attempt
 * @property {string} id
 * @property {number} number
 * @property {string} state
 * @property {number} started
 * @property {number | null} ended
 * @property {string} diagnostics
 * @property {Place | null} master
 */

/**
 * @typedef {object} Details
 * @property {number} now
 * @property {boolean} mayKill
 * @property {boolean} hasPages
 * @property {string | null} uploads
 * @property {number | null} secondsLeft
 * @property {Amounts} resourceSeconds
 * @property {number} preempted
 * @property {Attempt[]} attempts
 * @property {Container[]} containers
 * @property {number} knownContainers
 */

/**
 * @typedef {object} Worker
 * @property {string} id
 * @property {string} rack
 * @property {string} state
 * @property {string[]} labels
 * @property {Amounts} capacity
 * @property {Amounts} granted
 * @property {number | null} measuredMb
 * @property {number | null} measuredCores
 * @property {number} containers
 * @property {string} health
 * @property {number} healthChecked
 * @property {number | null} drainSeconds
 */

/** @typedef {{guaranteed: Amounts, maximum: Amounts, used: Amounts, wanted: Amounts}} Share */

/**
 * @typedef {object} Queue
 * @property {string} path
 * @property {string} state
 * @property {boolean} isFair
 * @property {Record<string, Share>} partitions
 * @property {number} running
 * @property {number} waiting
 * @property {Amounts} masters
 * @property {Amounts} mastersLimit
 * @property {Amounts} largestContainer
 * @property {number | null} maximumApplications
 * @property {{name: string, used: Amounts, limit: Amounts, applications: number}[]} users
 * @property {Queue[]} children
 */

/** @typedef {{name: string, size: number}} LogFile */

export {};
