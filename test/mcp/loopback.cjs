// Preloaded, it makes a server listen on a free loopback port, and prints that port.
const { Server } = require('node:net');

const { listen } = Server.prototype;
Server.prototype.listen = function () {
  return listen.call(this, 0, '127.0.0.1', () => console.log(`port ${this.address().port}`));
};
