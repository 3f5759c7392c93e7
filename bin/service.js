// Entry of the background processes: `service.js daemon` and `service.js host`.
require('./load.js')(process.argv[2]);
