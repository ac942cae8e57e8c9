// trace_processor.js FOLDER TRACE SQL...: loads TRACE into the WebAssembly build of Perfetto's
// trace processor in FOLDER. Each SQL must give one text, which is printed as a line.
'use strict';

const fs = require('fs');
const vm = require('vm');

// From Perfetto's trace_processor.proto.
const METHOD = { append: 1, finalize: 2, query: 3 };
const RPC = { request: 2, fatalError: 5, data: 101, query: 103, appendResult: 201, queryResult: 203 };
const RESULT = { error: 2, batch: 3 };
const BATCH_TEXTS = 5;

function varint(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)];
}

function encode(field, bytes) {
  return Buffer.concat([Buffer.from([...varint(field << 3 | 2), ...varint(bytes.length)]), bytes]);
}

/** The values of the length-delimited field at the end of this path of fields. */
function find(message, field, ...path) {
  const found = [];
  let at = 0;
  const next = () => (message[at] & 127) + (message[at++] & 128 ? next() * 128 : 0);
  while (at < message.length) {
    const [tag, value] = [next(), next()];
    if ((tag & 7) !== 2) continue;
    if (tag >> 3 === field) found.push(message.subarray(at, at + value));
    at += value;
  }
  return path.length ? found.flatMap((inner) => find(inner, ...path)) : found;
}

/** The bundle is written for a browser's worker, which is given a port to serve. */
async function startEngine(folder) {
  const self = { location: { href: '' } };
  class XMLHttpRequest {
    open(_, name) { this.response = fs.readFileSync(`${folder}/${name}`); }
    send() {}
  }
  const globals = { self, XMLHttpRequest, importScripts() {}, process: undefined, console: { log() {}, warn() {} } };
  vm.compileFunction(fs.readFileSync(`${folder}/engine_bundle.js`, 'utf8'), Object.keys(globals))(...Object.values(globals));
  await new Promise(setImmediate); // it finishes starting in a promise

  const replies = [];
  const port = { postMessage: (bytes) => replies.push(bytes) };
  self.onmessage({ data: port });

  return (method, argument = Buffer.alloc(0)) => {
    port.onmessage({ data: encode(1, Buffer.concat([Buffer.from([RPC.request << 3, method]), argument])) });
    const reply = Buffer.concat(replies.splice(0));
    const [error] = [[RPC.fatalError], [RPC.appendResult, RESULT.error], [RPC.queryResult, RESULT.error]]
      .flatMap((path) => find(reply, 1, ...path));
    if (error) throw new Error(error.toString());
    return reply;
  };
}

async function main(folder, trace, ...queries) {
  const call = await startEngine(folder);
  call(METHOD.append, encode(RPC.data, fs.readFileSync(trace)));
  call(METHOD.finalize);
  for (const sql of queries) {
    const reply = call(METHOD.query, encode(RPC.query, encode(1, Buffer.from(sql))));
    const [texts] = find(reply, 1, RPC.queryResult, RESULT.batch, BATCH_TEXTS);
    console.log(texts.toString().replace(/\0$/, ''));
  }
}

main(...process.argv.slice(2));
