const { connect } = require('node:net');
const { createInterface } = require('node:readline');
const vscode = require('vscode');

exports.activate = () => {
  const socket = connect(process.env.TEST_DRIVER_SOCKET).on('error', () => {});
  const send = (message) => socket.write(`${JSON.stringify(message)}\n`);
  createInterface(socket)
    .on('error', () => {})
    .on('line', async (line) => {
      const { id, source, argument } = JSON.parse(line);
      try {
        send({ id, value: await new Function('require', `return ${source}`)(require)(vscode, argument) });
      } catch (error) {
        send({ id, error: error?.stack ?? String(error) });
      }
    });
};
