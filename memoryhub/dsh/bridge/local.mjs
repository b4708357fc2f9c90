// The hub on this computer: where it listens, calling it, and running its commands.

import { spawn } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { Agent, request } from 'node:http'

import { readJson } from './files.mjs'

const IDLE_MS = 30_000
const agent = new Agent({ keepAlive: true, timeout: IDLE_MS })

/** As much of `fetch` as the hub needs. That costs a millisecond more, and every tool call would pay it. */
export function fetchLocally(url, { body, ...options }) {
  return new Promise((resolve, reject) => {
    const fail = (cause) => reject(options.signal.reason ?? new TypeError('fetch failed', { cause }))
    const sent = request(url, { ...options, agent }, (response) => {
      let text = ''
      response.setEncoding('utf8').on('data', (piece) => (text += piece))
      response.on('error', fail).on('end', () => resolve({ status: response.statusCode, text: () => text }))
    })
    sent.on('error', fail).end(body)
  })
}

/** Undefined unless it is running, so that nothing is sent to whatever has its port now. */
export function runningUrl(local) {
  const records = existsSync(local.running_dir) ? readdirSync(local.running_dir) : []
  const running = records.some((name) => name.endsWith('.json') && isAlive(Number.parseInt(name)))
  return running ? readJson(local.address_file)?.url : undefined
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    // On Windows, a hub that was started from an administrator's terminal.
    return error.code === 'EPERM'
  }
}

export function isUninstalled(local) {
  return Boolean(local) && !existsSync(local.package_file) && !runningUrl(local)
}

export function mayStart(local) {
  return Boolean(local?.autostart) && !existsSync(local.stopped_file)
}

/** Resolves to whether the command succeeded. It neither keeps DSH alive nor ends with it. */
export function runCommand(local, ...words) {
  return new Promise((resolve) => {
    const child = spawn(local.python, ['-m', 'memoryhub', ...words], {
      cwd: local.environment.MEMORYHUB_HOME,
      env: { ...process.env, ...local.environment },
      detached: true,
      stdio: 'ignore',
      windowsHide: true,
    })
    child.on('error', () => resolve(false))
    child.on('exit', (code) => resolve(code === 0))
    child.unref()
  }).catch(() => false)
}
