<?php
// usage: fastcgi_client.php SOCKET TURNS SCRIPT... Asks a FastCGI server for each script in turn, and prints the replies.

function record(int $type, string $content): string {
  return pack('CCnnxx', 1, $type, 1, strlen($content)) . $content;
}

function parameter(string $name, string $value): string {
  return pack('NN', strlen($name) | 1 << 31, strlen($value) | 1 << 31) . $name . $value;
}

const BEGIN_REQUEST = 1, PARAMS = 4, STDIN_STREAM = 5, RESPONDER = 1;
for ($turn = 0; $turn < $argv[2]; ++$turn) {
  foreach (array_slice($argv, 3) as $script) {
    $server = stream_socket_client("unix://$argv[1]") or exit(1);
    fwrite($server, record(BEGIN_REQUEST, pack('nx6', RESPONDER)) .
        record(PARAMS, parameter('REQUEST_METHOD', 'GET') . parameter('SCRIPT_FILENAME', $script)) .
        record(PARAMS, '') . record(STDIN_STREAM, ''));
    echo stream_get_contents($server);
    fclose($server);
  }
}
