// Turns on their way to the hub. Each is on disk until the hub has answered for it, and the hub
// ignores a repeat, so it is stored once whichever DSH process dies or sends it.

import { readdir } from 'node:fs/promises'
import { join } from 'node:path'

import { fileName, readJson, remove, writeJson } from './files.mjs'
import { Refusal } from './hub.mjs'

const RECEIPT = { stored: 'boolean' }
// The hub will never take this turn. After any other failure it may.
const FINAL_STATUSES = [400, 403, 413, 422]
// DSH is still saving the turn and showing its end.
const SETTLE_MS = 20
const FIRST_RETRY_MS = 1_000
const LONGEST_RETRY_MS = 15_000
// The SDK kills DSH about a second after asking it to stop.
const FINISH_MS = 400

export class Spool {
  #hub
  // Those that a full disk has refused: {connection, turn}.
  #unwritten = new Set()
  #delivering = Promise.resolve()
  #queued = false
  #retrying = false
  #retryMs = FIRST_RETRY_MS

  constructor(hub) {
    this.#hub = hub
  }

  add(connection, turn) {
    const name = `${turn.at}-${fileName(turn.session, turn.created_at, turn.turn)}`
    if (!writeJson(join(connection.spool_dir, name), turn)) this.#unwritten.add({ connection, turn })
    setTimeout(() => this.deliver(), SETTLE_MS).unref()
  }

  deliver() {
    if (this.#queued) return
    this.#queued = true
    this.#delivering = this.#delivering.then(async () => {
      this.#queued = false
      if (await this.#sendAll().catch(() => false)) this.#retryMs = FIRST_RETRY_MS
      else this.#retryLater()
    })
  }

  async finish() {
    if (this.#hub.stalled) return
    this.deliver()
    let timer
    await Promise.race([this.#delivering, new Promise((resolve) => (timer = setTimeout(resolve, FINISH_MS)))])
    clearTimeout(timer)
  }

  /** Says whether none is left. */
  async #sendAll() {
    const connection = this.#hub.connection
    const names = connection ? await readdir(connection.spool_dir).catch(() => []) : []
    let allSent = true
    for (const name of names.filter((each) => each.endsWith('.json')).sort()) {
      const path = join(connection.spool_dir, name)
      // Another process may have sent it since the listing.
      const turn = readJson(path)
      if (turn && (await this.#send(connection, turn))) remove(path)
      else if (turn) allSent = false
    }
    for (const each of this.#unwritten) {
      if (await this.#send(each.connection, each.turn)) this.#unwritten.delete(each)
      else allSent = false
    }
    return allSent
  }

  /** Says whether the turn is dealt with. Throws when the turns behind it would fare no better. */
  async #send(connection, turn) {
    try {
      await this.#hub.call('POST', '/turns', turn, RECEIPT, { connection })
      return true
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      if (error.status === 500) return false
      if (FINAL_STATUSES.includes(error.status)) return true
      throw error
    }
  }

  async #retryLater() {
    if (this.#retrying) return
    this.#retrying = true
    await this.#hub.pause(this.#retryMs)
    this.#retrying = false
    this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS)
    if (!this.#hub.closed) this.deliver()
  }
}
