// Masks credentials step for step as the hub's memories/masking does, by the same table of patterns.

import { generated } from './files.mjs'

const rules = generated.patterns
const expressions = { '': new Map(), d: new Map(), g: new Map(), dg: new Map(), dy: new Map() }

function compiled(pattern, flags) {
  const known = expressions[flags]
  if (!known.has(pattern)) known.set(pattern, new RegExp(pattern, `${flags}u`))
  return known.get(pattern)
}

function matchAt(pattern, text, at = 0) {
  const expression = compiled(pattern, 'dy')
  expression.lastIndex = at
  return expression.exec(text)
}

const search = (pattern, text) => compiled(pattern, 'd').exec(text)
const matches = (pattern, text) => text.matchAll(compiled(pattern, 'dg'))
const endOf = (match) => match.index + match[0].length
const valueOf = (match, offset = 0) => match.indices[1].map((at) => at + offset)

export function mask(text) {
  for (;;) {
    const spans = asTyped(text, joined(find(plain(text))))
    if (!spans.length) return text
    const pieces = spans.map(({ start, kind }, at) => `${text.slice(spans[at - 1]?.end ?? 0, start)}[masked ${kind}]`)
    text = pieces.join('') + text.slice(spans.at(-1).end)
  }
}

function plain(typed) {
  return typed
    .replace(compiled(rules.plain.decoration, 'g'), '')
    .replace(compiled(rules.plain.wide, 'g'), (wide) => wide.normalize('NFKC'))
    .replace(compiled(rules.plain.mark, 'g'), (mark) => '\ufffc'.repeat(mark.length))
}

function asTyped(typed, spans) {
  const dropped = matches(rules.plain.decoration, typed)
  let upcoming = dropped.next().value
  let shift = 0
  const moved = (at) => {
    for (; upcoming && upcoming.index <= at + shift; upcoming = dropped.next().value) shift += upcoming[0].length
    return at + shift
  }
  return spans.map(({ start, end, kind }) => ({ start: moved(start), end: moved(end - 1) + 1, kind }))
}

function joined(spans) {
  const result = []
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const last = result.at(-1)
    if (!last || span.start > last.end) result.push(span)
    else last.end = Math.max(last.end, span.end)
  }
  return result
}

function find(text) {
  const found = new Map()
  const read = new Map()
  const surroundings = {}
  const judge = (candidates, shape, kind) => {
    for (const [start, end] of candidates) {
      const place = `${start}-${end}`
      if (!found.has(place) && hasShape(text.slice(start, end), shape)) found.set(place, { start, end, kind })
    }
  }
  for (const [{ kind, forms = [], near }, name] of labels(text)) {
    for (const form of forms) {
      const after = matchAt(form.after, text, endOf(name))
      if (after) judge(places(text, name.index, after, form, read), form.shape, kind)
    }
    if (near) {
      surroundings[near.shape] ??= []
      surroundings[near.shape].push({ start: Math.max(0, name.index - near.chars), end: endOf(name) + near.chars, kind })
    }
  }
  for (const [shape, stretches] of Object.entries(surroundings)) {
    for (const { start, end, kind } of joined(stretches)) judge(words(text, start, end), shape, kind)
  }
  return [...found.values()]
}

function* labels(text) {
  const lower = text.replaceAll('İ', 'I').toLowerCase()
  const hints = new RegExp(rules.hint, 'g')
  for (let hint; (hint = hints.exec(lower)); hints.lastIndex = hint.index + 1) {
    for (const number of rules.hinted[hint[0]]) {
      const name = matchAt(rules.labels[number].name, text, hint.index)
      if (name) yield [rules.labels[number], name]
    }
  }
  for (const label of rules.looks) {
    for (const name of matches(label.name, text)) yield [label, name]
  }
}

function* places(text, at, after, form, read) {
  const line = text.slice(Math.max(0, at - rules.before_chars), at).split('\n').at(-1)
  const before = search(form.before ?? '', line)
  if (!before) return
  if (form.separator) yield* cellsBelow(text, endOf(after), line, form.separator, read)
  else yield before[1] === undefined ? valueOf(after) : valueOf(before, at - line.length)
}

function* cellsBelow(text, at, heading, separator, read) {
  const column = heading.split(compiled(separator, '')).length - 1
  const key = `${column}/${separator}`
  if (at < (read.get(key) ?? 0)) return
  for (let row; (row = matchAt(rules.row, text, at)); read.set(key, (at = endOf(row)))) {
    const parts = row[1].split(compiled(separator, ''))
    if (parts.length <= Math.max(column, 1)) return
    const cell = matchAt(rules.cell, parts[column])
    if (cell) yield valueOf(cell, valueOf(row)[0] + parts.slice(0, column).join('').length)
  }
}

function* words(text, ...edges) {
  const [start, end] = edges.map((at) => at && at + (matchAt(rules.rest_of_word, text, at)?.[0].length ?? 0))
  const stretch = text.slice(start, end)
  if (!search(rules.worth_reading, stretch)) return
  for (const word of matches(rules.word, stretch)) {
    if (word[1]) yield valueOf(word, start)
  }
}

function hasShape(value, shape) {
  const { is, unless } = rules.shapes[shape]
  return matchAt(is, value) && !unless.some((name) => matchAt(rules.harmless[name], value))
}
