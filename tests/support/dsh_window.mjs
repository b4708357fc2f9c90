// A DSH plugin that does what only DSH's window can: run a command, fork a session, approve a tool.

import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

export const inject = ['agents', 'commands']

export function apply(ctx, { portFile }) {
  let approval
  const logs = new Map()
  ctx.on('approval/request', async (_request, next) => approval ?? next())
  ctx.on('session/event', (session, event) => logs.set(session.header.id, [...(logs.get(session.header.id) ?? []), event]))

  const actions = {
    answer_approvals: ({ outcome }) => void (approval = outcome),
    events: ({ session }) => logs.get(session),
    async command({ session, line }) {
      const signal = new AbortController().signal
      return (await ctx.commands.execute(ctx.agents.get(session), line, [], signal))?.result
    },
    async fork({ session, child }) {
      const { header, log } = ctx.agents.get(session).session
      const handle = await ctx.agents.create({
        sessionId: child,
        seed: [...log],
        inheritedEventCount: log.length,
        meta: { cwd: header.cwd, parentSession: header.id, isSeeded: true },
        agentOptions: ctx.get('agentDefaultModel').currentSelection(),
      })
      await handle.dispose()
    },
  }

  const server = createServer(async (request, response) => {
    try {
      response.end(JSON.stringify((await actions[request.url.slice(1)](await json(request))) ?? null))
    } catch (error) {
      response.writeHead(500).end(error.stack)
    }
  })
  server.listen(0, '127.0.0.1', () => writeFileSync(portFile, String(server.address().port))).unref()
  ctx.effect(() => () => server.close().closeAllConnections())
}
